// What content.py puts in a page, and what the modules pass to each other. Times are in nanoseconds. An index that
// leads nowhere is -1, and a figure that was not measured is NaN.

type Column = Int8Array | Int16Array | Int32Array | Float64Array;
type Figures = Record<string, Column>;
type Level = "procedure" | "class" | "module" | "program";
type Unit = "ns" | "bytes" | "count";
type Span = [number, number];
type Child = Node | string | false | null | undefined;

interface Metric {
  id: string;
  title: string;
  unit: Unit;
  whole: number;
}

interface Table {
  code: Column;
  thread: Column;
  own: Figures;
  total: Figures;
  parent?: Column;
  caller?: Column;
  recursive?: Column;
  unfinished?: Column;
  margin?: Column;
}

/** `apart` has each thread's rows, and is there if several threads have any. */
interface ByThread<T> {
  merged: T;
  apart?: T;
}

interface Listings {
  code: Column;
  thread: Column;
  line: string[];
  text: string[];
  figures: Figures;
  warnings: string[];
}

interface TraceEvents {
  kinds: Record<number, string>;
  hasCalls: boolean;
  /** Set if the page was asked to begin at this time, and has all events from then on. */
  since: number | null;
  /** The time since the event before. */
  step: Column;
  form: Column;
  duration: Column;
  bytes: Column;
  address: Column;
  texts: string[];
  forms: Record<"kind" | "stack" | "depth" | "code" | "thread" | "text" | "inImport", Column>;
  stacks: Record<"parent" | "code", Column>;
}

/** The stretches for which a thread had one procedure on top of its stack. */
type Runs = Record<"start" | "length" | "code" | "thread" | "waiting", Column>;

interface SmallTable {
  title: string;
  caption: string;
  more: number;
  warnings: string[];
  columns: { title: string; isNumber: boolean; texts: string[] }[];
  codes: number[];
}

interface Content {
  version: string;
  command: string;
  notices: string[];
  summary: {
    name: string;
    type: string;
    command: string;
    elapsed: number;
    overhead: number | null;
    unattributed: number | null;
    events: number | null;
    facts: string[];
    warnings: string[];
    notes: string[];
    addedUp: string;
    isCut: boolean;
    stacks: [string, string[]][];
    lead: SmallTable | null;
    tables: SmallTable[];
  };
  names: Record<"level" | "kind" | "label" | "procedure" | "owner_class" | "module" | "program", string[]> &
    Record<"file" | "text", string[]> & { file_parts: number[]; line: number[]; is_import_frame: boolean[] };
  threads: { name: string; job: number; jobName: string; joined: number; ended: boolean }[];
  jobsApart: boolean;
  /** False if the rows come from accounting records, which have no threads, modules or wait. */
  hasProcesses: boolean;
  terms: Terms;
  /** Set if the figures come from samples. */
  interval: number | null;
  hasPaths: boolean;
  isProfiled: boolean;
  metrics: Metric[];
  tree: ByThread<Table> | null;
  /** The heap has call paths of its own. */
  heap: { metrics: Metric[]; tree: ByThread<Table>; isSampled: boolean } | null;
  flat: Record<Level, ByThread<Table>>;
  nodes: ByThread<Table> | null;
  callers: Record<Level, ByThread<Table> | null>;
  source: (ByThread<Listings> & { whole: number }) | null;
  events: TraceEvents | null;
  /** From samples. A page whose events have calls has none. */
  runs: Runs | null;
}

/** What carries from one view to the next. */
interface Chosen {
  view: string;
  code: number;
  /** null stands for all of them. */
  threads: Set<number> | null;
  window: Span | null;
  /** The index of an event. */
  event: number;
  search: string;
  theme: string;
}

interface View {
  element: HTMLElement;
  /** Called when the view is shown, and whenever anything in `Chosen` changes while it is. */
  update(): void;
  /** Goes to the next or the former match of the search. */
  find?(step: number): void;
}

interface ViewType {
  id: string;
  title: string;
  keys: string;
  follows: "threads" | "window" | "nothing";
  /** Why this collection cannot fill it: a sentence, and the definition that would. */
  lacks(): [string, string] | null;
  create(): View;
}

interface GridColumn {
  title: string;
  width: string;
  cell(row: number): Child | Child[];
  isNumber?: boolean;
  hint?: string;
  /** The order of two rows, for a column that can be sorted by. */
  compare?(a: number, b: number): number;
}

/** Things on one line of the time line, in order of their starts. */
interface Track {
  start: number[];
  end: number[];
  /** The index of the event that began each. */
  event: number[];
  code: number[];
  /** The positions of those whose call or return is not among the events. */
  partial: Set<number>;
}

/** The words of the platform that the collection comes from. */
interface Terms {
  /** The title of the collection's elapsed time. */
  elapsed: string;
  /** What one row is. */
  row: string;
  nameColumn: string;
  /** What the summary ranks, in the plural. */
  ranked: string;
  /** The caller of a root. */
  root: string;
  /** Replaces a view's own reason for being empty, if given. */
  whyNoView: string;
  /** For the kinds of row that are not code: the noun, and the word that links it to the row's module. */
  kinds: Record<string, [string, string]>;
}
