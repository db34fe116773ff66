// A directive's arguments. A bad one fails the prompt with -32602.

import { RequestError } from "@agentclientprotocol/sdk";

export function badArgument(problem: string): never {
  throw RequestError.invalidParams(undefined, problem);
}

/** The value of the argument `<name>=<value>`. */
export function option(args: string[], name: string): string | undefined {
  return args.find((arg) => arg.startsWith(`${name}=`))?.slice(name.length + 1);
}

export function numberOption(args: string[], name: string): number | undefined {
  const value = option(args, name);
  return value === undefined ? undefined : wholeNumber(value, name);
}

export function wholeNumber(text: string | undefined, name: string): number {
  return /^\d{1,9}$/.test(text ?? "")
    ? Number(text)
    : badArgument(`${name} must be a whole number of up to nine digits`);
}
