// The command that runs each engine's programs.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { BENCH_FOLDER } from "./inputs.ts";

const SPARK_VERSION = "4.1.2";

const program = (name: string): string => fileURLToPath(new URL(`programs/${name}`, import.meta.url));

export interface EngineCommand {
  readonly argv: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

export const HIBANA: EngineCommand = hibanaProgram("hibana.mjs");

export function hibanaProgram(name: string): EngineCommand {
  return { argv: [process.execPath, program(name)], env: { HIBANA_BACKEND: "local" } };
}

export const HIBANA_ON_FORMATS: EngineCommand = { ...HIBANA, argv: [process.execPath, program("formats.mjs")] };

export function duckDbSql(): EngineCommand {
  return { argv: [process.execPath, "--import", "tsx", program("duckdb-sql.ts")] };
}

export function sparkSql(): EngineCommand {
  const { argv, env } = pySpark();
  return { argv: [argv[0], program("spark_sql.py")], env };
}

export function pySpark(name = "programs.py"): EngineCommand {
  const python = pythonWithSpark();
  return { argv: [python, program(name)], env: { PYSPARK_PYTHON: python, SPARK_LOCAL_IP: "127.0.0.1" } };
}

/** PySpark's package holds all of Spark's jars, and the Scala compiler among them. */
export function scalaSpark(): EngineCommand {
  const findHome = "import os, pyspark; print(os.path.dirname(pyspark.__file__), end='')";
  const jars = join(execFileSync(pythonWithSpark(), ["-c", findHome]).toString(), "jars", "*");
  const classes = join(BENCH_FOLDER, "classes");
  mkdirSync(classes, { recursive: true });
  execFileSync("java", ["-cp", jars, "scala.tools.nsc.Main", "-usejavacp", "-d", classes, program("Programs.scala")]);
  const packages = ["java.lang", "java.lang.invoke", "java.nio", "java.util", "java.util.concurrent", "sun.nio.ch"];
  const opens = packages.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`);
  return {
    argv: ["java", "-Xmx4g", ...opens, "-cp", `${classes}:${jars}`, "Programs"],
    env: { SPARK_LOCAL_IP: "127.0.0.1" },
  };
}

function pythonWithSpark(): string {
  if (process.env.PYSPARK_PYTHON) return process.env.PYSPARK_PYTHON;
  const environment = join(BENCH_FOLDER, `pyspark-${SPARK_VERSION}`);
  const python = join(environment, "bin", "python");
  if (!existsSync(join(environment, "bin", "spark-submit"))) {
    console.error(`Installing PySpark ${SPARK_VERSION} in ${environment}`);
    execFileSync("python3", ["-m", "venv", environment]);
    execFileSync(python, ["-m", "pip", "install", "--quiet", `pyspark==${SPARK_VERSION}`, "numpy"], {
      stdio: "inherit",
    });
  }
  return python;
}
