// How amounts read, on the page and in the terminal alike. amounts.d.ts has the types.

const BYTE_UNITS = ["B", "KB", "MB", "GB", "TB", "PB"];

/** Not `toLocaleString`, whose first use loads locale data and slows a short program. */
export function formatCount(count) {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function formatCounted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes) {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const amount = bytes / 1024 ** power;
  return `${power > 0 && amount < 100 ? amount.toFixed(1) : formatCount(amount)} ${BYTE_UNITS[power]}`;
}

export function formatDuration(ms) {
  if (ms < 999.5) return `${ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** Most jobs cost less than a cent, so small sums keep two significant digits. */
export function formatUsd(usd) {
  const decimals = usd > 0 ? Math.max(2, 1 - Math.floor(Math.log10(usd.toPrecision(2)))) : 2;
  return `$${usd.toFixed(Math.min(decimals, 8))}`;
}

/** Formats a time in UTC, to the second. A time that no date can hold is given as it is. */
export function formatTime(ms) {
  return new Date(ms).toJSON()?.replace(/\.\d+Z$/, "Z") ?? String(ms);
}
