import { lineageOf } from "../../src/plan/lineage.ts";
import { partitionCount } from "../../src/plan/physical-node.ts";
import type { Stage } from "../../src/plan/stage.ts";
import type { Recipe } from "../../src/plan/task.ts";
import type { TaskOutcome } from "../../src/plan/task-outcome.ts";
import type { Command, SchedulerEvent } from "../../src/scheduler/protocol.ts";
import { simulate } from "./simulate.ts";
import { World } from "./world.ts";

/** Runs one seed, and prints its graph, then each event with the commands that follow from it. */
export function replay(seed: number) {
  const world = new World(seed);
  console.log({ settings: world.settings, weather: world.weather });
  for (const node of new Set(world.graph.rdds.flatMap((rdd) => lineageOf(rdd)))) {
    const { id, operation, inputs, persistence, partsFolder } = { ...node, ...world.graph.choices.get(node.id) };
    const what = world.graph.behaviours.get(id) ?? JSON.stringify(operation);
    const notes = [node.isUnrepeatable && "unrepeatable", persistence?.level, partsFolder].filter(Boolean).join(", ");
    console.log(`node ${id}(${inputs.map(({ id }) => id)}) × ${partitionCount(node)} ${what} ${notes}`);
  }
  simulate(world, (event, commands) => {
    if (event.type === "tick" && commands.length === 0) return;
    console.log(`${String(event.atMs).padStart(7)} ms  ${describeEvent(event)}`);
    for (const command of commands) console.log(`              ${describeCommand(command)}`);
  });
}

const describeStage = ({ id, node, sink }: Stage) => `stage ${id} (${sink.type} of node ${node.id})`;

function describeEvent(event: SchedulerEvent) {
  if (event.type === "submit") return `request ${event.request}: ${describeStage(event.stage)} [${event.partitions}]`;
  if (event.type === "ended") return `launch ${event.launch} ended: ${event.outcomes.map(describeOutcome).join("; ")}`;
  if (event.type === "cancel") return `cancel request ${event.request}`;
  return "dataset" in event ? `${event.type}: node ${event.dataset.id}` : event.type;
}

function describeOutcome(outcome: TaskOutcome) {
  if (outcome.status !== "succeeded") return JSON.stringify(outcome);
  return outcome.resumeAt ? `stopped after ${outcome.resumeAt.records} records` : "succeeded";
}

function describeRecipe({ node, partition, stored, keep }: Recipe) {
  return `${node}:${partition}${stored ? `=block ${stored.id}` : ""}${keep?.copy ? "+copy" : ""}`;
}

function describeCommand(command: Command) {
  switch (command.type) {
    case "launch": {
      const { launch, request, lane, stage, speculative } = command;
      const tasks = command.tasks.map(({ id, recipes }) => `task ${id} [${recipes.map(describeRecipe).join(" ")}]`);
      const kind = speculative ? "speculative launch" : "launch";
      return `${kind} ${launch} on lane ${lane} for request ${request}, ${describeStage(stage)}: ${tasks.join(", ")}`;
    }
    case "abort":
      return `abort launch ${command.launch}`;
    case "commit":
      return `commit task ${command.task}`;
    case "finish":
      return `finish request ${command.request}`;
    case "fail":
      return `fail request ${command.request}: ${command.failure.code}, ${command.failure.message}`;
  }
}
