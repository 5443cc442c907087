import {
  DeleteRuleCommand,
  EventBridgeClient,
  ListRulesCommand,
  ListTargetsByRuleCommand,
  PutRuleCommand,
  PutTargetsCommand,
  RemoveTargetsCommand,
  type Rule,
} from "@aws-sdk/client-eventbridge";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { jobInTemplate, RULE_DESCRIPTIONS, rulePrefix, type tickInput } from "../../runs/schedule-rule.ts";
import { awsAgents } from "../../storage/aws-agents.ts";
import { SUBMIT_GRANT } from "./deployment.ts";

const TARGET_ID = "driver";
const SOCKET_TIMEOUT_MS = 30_000;

export interface Schedule {
  readonly name: string;
  readonly when: string;
  readonly enabled: boolean;
  readonly program?: string;
  readonly args?: readonly string[];
}

/** The EventBridge rules of one deployment. */
export class Rules {
  readonly #prefix: string;
  readonly #client = new EventBridgeClient({
    requestHandler: { ...awsAgents({ keepAlive: false }), socketTimeout: SOCKET_TIMEOUT_MS },
  });

  constructor(deployment: string) {
    this.#prefix = rulePrefix(deployment);
  }

  async list(): Promise<Schedule[]> {
    const schedules: Schedule[] = [];
    for (const { Name = "", ScheduleExpression = "", State } of await this.#startingWith(this.#prefix)) {
      const { Targets = [] } = await this.#client.send(new ListTargetsByRuleCommand({ Rule: Name })).catch(refuse);
      const template = Targets[0]?.InputTransformer?.InputTemplate;
      const job = template ? jobInTemplate(template) : undefined;
      const what = { program: job?.program.name, args: job?.args };
      schedules.push({
        name: Name.slice(this.#prefix.length),
        when: ScheduleExpression,
        enabled: State !== "DISABLED",
        ...what,
      });
    }
    return schedules;
  }

  /** False if there is no such rule. One that the command did not make is refused. */
  async isOwn(name: string): Promise<boolean> {
    const rule = (await this.#startingWith(name)).find(({ Name }) => Name === name);
    if (!rule || rule.Description === RULE_DESCRIPTIONS.command) return rule !== undefined;
    const message = `The rule ${name} was not made by hibana schedule. Change it in the app that made it, or use another name.`;
    throw new HibanaError("BAD_ARGUMENT", message);
  }

  async put(name: string, expression: string, functionArn: string, input: ReturnType<typeof tickInput>): Promise<void> {
    const rule = { Name: name, ScheduleExpression: expression, Description: RULE_DESCRIPTIONS.command };
    await this.#client.send(new PutRuleCommand({ ...rule, State: "ENABLED" })).catch(refuse);
    const InputTransformer = { InputPathsMap: input.pathsMap, InputTemplate: input.template };
    const Targets = [{ Id: TARGET_ID, Arn: functionArn, InputTransformer }];
    const { FailedEntries } = await this.#client.send(new PutTargetsCommand({ Rule: name, Targets })).catch(refuse);
    if (FailedEntries?.length) refuse(new Error(FailedEntries[0].ErrorMessage));
  }

  async remove(name: string): Promise<void> {
    await this.#client.send(new RemoveTargetsCommand({ Rule: name, Ids: [TARGET_ID] })).catch(refuse);
    await this.#client.send(new DeleteRuleCommand({ Name: name })).catch(refuse);
  }

  /** CloudFormation knows nothing of the rules that the command made. Gives their names. */
  async removeAllOwn(): Promise<string[]> {
    const rules = await this.#startingWith(this.#prefix);
    const names = rules.flatMap(({ Name, Description }) =>
      Name && Description === RULE_DESCRIPTIONS.command ? [Name] : [],
    );
    for (const name of names) await this.remove(name);
    return names;
  }

  async #startingWith(NamePrefix: string): Promise<Rule[]> {
    const rules: Rule[] = [];
    let NextToken: string | undefined;
    do {
      const page = await this.#client.send(new ListRulesCommand({ NamePrefix, NextToken })).catch(refuse);
      rules.push(...(page.Rules ?? []));
      NextToken = page.NextToken;
    } while (NextToken);
    return rules;
  }
}

function refuse(cause: Error): never {
  const message = `EventBridge refused the request (${messageOf(cause) || cause.name}).`;
  if (cause.name === "AccessDeniedException")
    throw new HibanaError("ACCESS_DENIED", `${message} ${SUBMIT_GRANT}`, { cause });
  if (cause.name === "ValidationException")
    throw new HibanaError("BAD_ARGUMENT", `${message} Check --cron.`, { cause });
  throw new HibanaError("DEPLOYMENT", `${message} It is safe to try again.`, { cause });
}
