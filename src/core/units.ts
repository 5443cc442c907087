/** In bytes. As in Lambda's memory settings, a megabyte is 2²⁰ of them. */
export const MB: number = 1024 * 1024;
