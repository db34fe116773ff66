// Waiting for a promise that may fail, or may never settle.

import { RequestError } from "@agentclientprotocol/sdk";

/** The promise's value, or a TIMEOUT error that names `wanted` once `ms` have passed. */
export async function within<T>(ms: number, wanted: string, promise: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`TIMEOUT: wanted ${wanted} within ${ms} ms`)), ms);
  });
  try {
    return await Promise.race([promise, expiry]);
  } finally {
    clearTimeout(timer);
  }
}

/** A request's result or its JSON-RPC error. Any other failure, a lost connection say, throws. */
export async function answerTo<T>(request: Promise<T>): Promise<T | RequestError> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof RequestError) return error;
    throw error;
  }
}

export function hasCode(answer: unknown, code: number): boolean {
  return answer instanceof RequestError && answer.code === code;
}
