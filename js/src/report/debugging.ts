import { createContext } from "preact";

/** Opens the debugger at a finding. An exported page has none, since that takes a kernel. */
export const OpenDebugger = createContext<((finding: number) => void) | null>(null);
