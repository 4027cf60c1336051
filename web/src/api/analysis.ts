/** The replies of src/server/routes/analysis.cpp and reports.cpp. */
import type { Span } from "../spans";
import type { Table, Value } from "./client";
import type { TimelineEvent } from "./timeline";

export interface ReportList {
  folder: boolean;
  largestUpload: number;
  reports: { key: string; bytes: number; written: number }[];
}

export interface Glimpse {
  command: string | null;
  kinds: string | null;
  duration?: number | null;
}

export interface Summary {
  command: string | null;
  source: string | null;
  duration: number | null;
  events: number;
  /** Whether only its middle is analysed, until all is asked for. */
  large: boolean;
  devices: string[];
  warnings: string[];
  notices: string[];
}

export interface Finding {
  rule: string;
  subject: string;
  title: string;
  detail: string;
  advice: string;
  evidence: { name: string; value: Value; unit: string }[];
  saving_ns: number | null;
  location: { file: string; line: number } | null;
  assumes?: string;
  moment?: Span | null;
  event?: TimelineEvent | null;
  launch?: number | null;
  speedup?: number;
}

export interface TimePart {
  term: string;
  label: string;
  time: number;
}

export interface TimeSplit {
  device: number;
  name: string;
  busyTime: number;
  idleTime: number;
  busy: TimePart[];
  idle: TimePart[];
}

export interface NamedTime {
  name: string;
  total: number;
  kind?: string;
}

export interface Analysis {
  range: string;
  /** What savings are shares of. */
  base: number;
  /** Set where only this part of the run was read. */
  part: Span | null;
  /** Set where the report holds several ranks. */
  job: { tables: Table[]; caveats: string[] } | null;
  limit: string;
  caveats: string[];
  devices: TimeSplit[];
  steadyDevices: TimeSplit[];
  steps: {
    name: string;
    count: number;
    warmUp: number;
    median: number;
    typical: Span | null;
  } | null;
  findings: Finding[];
  /** No faults, but worth trying. */
  leads: { advice: string; saving: number; assumes: string }[];
  combinedSaving: number | null;
  kernels: (NamedTime & { label: string })[];
  kernelKinds: NamedTime[];
  operators: NamedTime[];
  path: NamedTime[];
}

export interface KernelTimes {
  times: Table;
  /** Each kernel's full, short and displayed name. */
  names: [string, string, string][];
}

export interface TimeChange {
  what: string;
  before: number;
  after: number;
  change: number;
  noise: number | null;
  outcome: string;
}

export interface FindingChange {
  rule: string;
  subject: string;
  title: string;
  state: string;
  before: number | null;
  after: number | null;
}

export interface Comparison {
  times: TimeChange[];
  sentences: string[];
  caveats: string[];
  findings: FindingChange[];
  tables: Table[];
}
