// A workaround hides a fault of the SDK. The runner switches one off to show that fault.

export function worksAround(fault: string): boolean {
  return process.env.WITHOUT_WORKAROUND !== fault;
}
