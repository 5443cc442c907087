// Learns, by gradient descent, the weights from which some labelled examples were generated.
import { createContext } from "hibana";

interface Example {
  features: number[];
  label: 0 | 1;
}

const EXAMPLES = 20_000;
const TRUE_WEIGHTS = [1.5, -1, 0.5];
const ITERATIONS = 12;
const LEARNING_RATE = 10;

/** A number from -1 to 1 that follows from its seed alone. */
function noise(seed: number): number {
  return (Math.sin(seed * seed + 1) * 10_000) % 1;
}

/** The chance that the label is 1. */
function predict(weights: number[], features: number[]): number {
  const score = weights.reduce((sum, weight, index) => sum + weight * features[index], 0);
  return 1 / (1 + Math.exp(-score));
}

function exampleAt(index: number): Example {
  const features = TRUE_WEIGHTS.map((_, feature) => noise(4 * index + feature));
  return { features, label: Math.abs(noise(4 * index + 3)) < predict(TRUE_WEIGHTS, features) ? 1 : 0 };
}

function gradientAt(weights: number[], { features, label }: Example): number[] {
  const error = predict(weights, features) - label;
  return features.map((feature) => error * feature);
}

const sc = await createContext();
try {
  // Every iteration reads the examples, so they are cached. Only the weights and gradients travel.
  const examples = sc.range(0, EXAMPLES, 1, 4).map(exampleAt).cache();

  let weights = TRUE_WEIGHTS.map(() => 0);
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    const gradient = await examples
      .map((example) => gradientAt(weights, example))
      .reduce((a, b) => a.map((value, index) => value + b[index]));
    weights = weights.map((weight, index) => weight - (LEARNING_RATE * gradient[index]) / EXAMPLES);
  }

  console.log(`weights: ${weights.map((weight) => weight.toFixed(2)).join(" ")}`);
} finally {
  await sc.stop();
}
