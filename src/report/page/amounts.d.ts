export function formatCount(count: number): string;
export function formatCounted(count: number, noun: string): string;
export function formatBytes(bytes: number): string;
export function formatDuration(ms: number): string;
export function formatUsd(usd: number): string;
export function formatTime(ms: number): string;
