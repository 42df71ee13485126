// `make messages` writes this from gpuwidget/notebook/messages. Make changes there.

export type Side = "difference" | "a" | "b";

export type Tolerance = {
  rtol: number | null;
  atol: number | null;
  equalNan: boolean;
};

/** What the user has chosen in the Compare view. The kernel fills in what is null. */
export type Comparing = Tolerance & {
  a: string | null;
  b: string | null;
  key: string | null;
  position: number | null;
  window: Span | null;
  side: Side;
};

export type Parting = Moment & {
  /** The first element that differs. */
  index: number[] | null;
};

/** How one name's histories in two runs agree. */
export type ComparedName = Identity & {
  key: string;
  inGraph: boolean;
  pairs: number;
  differing: number;
  first: Parting | null;
  lastStep: number;
  onlyInA: number;
  onlyInB: number;
};

export type PairFindings = {
  verdict: string;
  records: [Summary, Summary] | null;
  /** Of records: the first element that differs. */
  index: number[] | null;
  /** Of summaries: each statistic's name, its two values, and whether they differ. */
  statistics: [string, string, string, boolean][];
};

/** The pair on show. */
export type ComparedPair = Moment & PairFindings & {
  differs: boolean;
};

export type ComparisonTotals = {
  names: number;
  parted: number;
  unpaired: number;
  pairs: number;
};

export type ComparisonAnswer = {
  rules: Tolerance;
  /** On what was left out. */
  notes: string[];
  totals: ComparisonTotals;
  /** Those that part come first, from the earliest. */
  names: ComparedName[];
};

export type ComparisonDetail = {
  key: string;
  curves: CurveHeader[];
  pair: ComparedPair | null;
};

export type ComparisonState = {
  /** Each is an id and a title. */
  runs: [string, string][];
  /** Null unless there are two runs. */
  sides: [string, string] | null;
  /** How many pairs have been compared, while the choices have no answer yet. */
  progress: number | null;
  /** The runs have changed while another view showed. */
  isStale: boolean;
};

export type ComparisonNews = {
  /** A new one voids the details that came before. */
  answer?: ComparisonAnswer;
  details: ComparisonDetail[];
  tiles: TileHeader[];
};

export type ComparisonUpdate = ComparisonState & ComparisonNews;

export type Fact = {
  label: string;
  value: string;
  meaning: string;
};

export type FactSection = {
  title: string;
  facts: Fact[];
};

export type Device = {
  id: string;
  name: string;
  isVirtual: boolean;
  totalMemory: number;
  sections: FactSection[];
};

/** Memory is in bytes. What the device or a library does not report is null. */
export type Reading = "allocated" | "reserved" | "used" | "utilization" | "temperature" | "milliwatts" | "clock" | "torchAllocated" | "torchReserved" | "cupyAllocated" | "cupyReserved";

/** Times are seconds since the epoch. */
export type SampleField = "time" | Reading;

export type Process = {
  pid: number;
  bytes: number | null;
  isOurs: boolean;
};

export type DeviceHistory = {
  samples: ((number | null)[])[];
  peak: number;
  processes: Process[];
};

export type SamplesUpdate = {
  /** What each place in a sample holds. */
  fields: SampleField[];
  devices: DeviceHistory[];
  historySeconds: number;
};

export type Holder = {
  bytes: number;
  count: number;
  origin: string;
  /** Nothing but the last exception keeps it. */
  inTraceback: boolean;
};

/** An axis on which a row's tensors differ is "*". */
export type Extent = number | "*";

/** Live tensors of one dtype and rank that one line made. */
export type Tensors = Holder & {
  dtype: string;
  shape: Extent[];
  inGraph: boolean;
};

/** What the graphs that one line captured keep for their temporaries. */
export type Workspaces = Holder & {
  /** The first few, by name. Another library's have none. */
  graphs: string[];
};

export type Allocations = {
  /** Of the tensors. */
  count: number;
  tracebackBytes: number;
  rows: (Tensors | Workspaces)[];
};

export type AllocationsUpdate = {
  devices: Allocations[];
};

export type Tab = "tensors" | "timeline" | "graphs" | "memory" | "device" | "compare";

export type Traits = {
  tab: Tab;
  _still_id: string;
  _tabs: Tab[];
  _devices: Device[];
  _device: number;
  _log_path: string | null;
  _against_path: string | null;
  _selection: Selection | null;
  _chart: ChartSettings;
  _comparing: Comparing;
  /** The number of the graph that the user chose. Until then the newest is shown. */
  _graph: number | null;
};

/** By name: in the kernel each feed, and in a batch its update. */
export type Feeds = {
  samples?: SamplesUpdate;
  allocations?: AllocationsUpdate;
  timeline?: TimelineUpdate;
  graphs?: GraphsUpdate;
  records?: RecordsUpdate;
  comparison?: ComparisonUpdate;
  log?: LogUpdate;
  against?: LogUpdate;
};

/** By the name of the request. */
export type Answers = {
  tile?: { arguments: TileRequest; result: TileHeader };
  /** Where a track reaches a step. */
  position?: { arguments: PositionRequest; result: number };
  clear?: { arguments: ClearRequest; result: null };
  /** The attachment is the trace, gzipped. */
  trace?: { arguments: null; result: null };
};

export type RequestName = keyof Answers;

export type Batch = {
  type: "batch";
  sequence: number;
  /** Whether every feed starts again from its beginning with this batch. */
  rewound: boolean;
  /** Grows whenever what is on show changes. */
  news: number;
  updates: Feeds;
  errors: Partial<Record<keyof Feeds, string>>;
};

export type Reply = {
  type: "reply";
  ticket: number;
  result?: unknown;
  error?: string;
};

export type Hello = {
  type: "hello";
};

/** The attachment is a PNG of the panel, as it was at that count of `news`. */
export type Picture = {
  type: "picture";
  news: number;
  width: number;
};

export type Request = {
  type: "request";
  ticket: number;
  name: RequestName;
  arguments: unknown;
};

export type PageMessage = Hello | Picture | Request;

/** What an exported page holds. Its spans are of the bytes that follow it. */
export type ExportedContents = {
  script: string;
  style: string;
  traits: Record<string, unknown>;
  binaryTraits: Record<string, Span>;
  batches: [Batch, Span][];
  /** The attachments for the requests that have no arguments. */
  answers: Record<string, Span>;
  /** Tiles that hold all of a large tensor, from which the page cuts windows. */
  tensors: TileHeader[];
};

/** What the user has chosen in the Tensors view. */
export type Selection = {
  run: number;
  /** The newest run when the choice was made. A newer one takes over, at the same `key`. */
  latest: number;
  key: string | null;
  track: number | null;
  /** In that track, from 0. Null follows the newest. */
  position: number | null;
  /** The positions that the chart is zoomed to. */
  window: Span | null;
};

export type Measure = "range" | "norm" | "counts";

export type ChartSettings = {
  measure: Measure;
  /** Null leaves it to the values. */
  isLog: boolean | null;
};

/** A summary does not tell an infinity's sign. */
export type Badness = NonFinite | "inf";

/** A place in a history. Its step is its replay or, outside a graph, the name's own count. */
export type Moment = {
  position: number;
  step: number;
};

export type Identity = {
  name: string | null;
  rank: string | null;
  isWatched: boolean;
};

/** Where a name first held a value that is not finite. */
export type Case = {
  step: number;
  /** Null if that was before this run. */
  position: number | null;
  index: number[];
  kind: NonFinite;
  isBlamed: boolean;
  /** The whole tensor, if a watch kept it. */
  kept: Summary | null;
};

/** The history of one name in one run: its printed records, or its watched summaries. */
export type Track = Identity & {
  id: number;
  /** Changes when positions do, which voids all that was sent for them. */
  revision: number;
  /** The same for its counterparts in other runs. */
  key: string;
  run: number;
  device: string | null;
  graph: number | null;
  dtype: string;
  shape: number[];
  /** Zero once every record has been taken back. */
  count: number;
  /** The first and the last. */
  steps: [number, number];
  /** How many of the newest have yet to be searched and charted. */
  unmeasured: number;
  firstWith: Partial<Record<Badness, Moment>>;
  /** Sorts the tracks that went bad, from the earliest. */
  order: number[] | null;
  case: Case | null;
  node: number | null;
  kernel: string | null;
  argument: string | null;
  place: string | null;
};

export type TrackCurve = CurveHeader & {
  track: number;
  /** It replaces the track's last one of this role. "whole" covers all that is measured. */
  role: string;
};

export type TrackSummary = Summary & {
  track: number;
  position: number;
};

export type RecordsState = {
  /** Every run that is left, oldest first, with the track to show until the user chooses. */
  runs: [number, number][];
  /** It may have nothing yet. */
  latestRun: number;
  /** Such as a full disk. */
  trouble: string | null;
};

export type RecordsNews = {
  /** Those that have changed. */
  tracks: Track[];
  curves: TrackCurve[];
  summaries: TrackSummary[];
  tiles: TileHeader[];
};

export type RecordsUpdate = RecordsState & RecordsNews;

export type PositionRequest = {
  track: number;
  step: number;
};

export type ClearRequest = {
  runs: number[];
};

export type LogUpdate = {
  readBytes: number;
  totalBytes: number;
  problemCount: number;
  /** The latest of them. */
  problems: string[];
  unfinishedCount: number;
  /** The first of the problems that more of the log may yet mend. */
  unfinished: string[];
  wasReplaced: boolean;
  error: string | null;
};

/** 32-bit numbers, as the differences between neighbours: all the lowest bytes, then the next. */
export type Column = Span;

export type RecordingTraits = {
  _still_id: string;
  /** Deflated: the length of a `RecordedBlock`'s JSON, that JSON, and the bytes of its spans. */
  _recording: DataView<ArrayBuffer>;
};

export type DebuggerTraits = RecordingTraits & {
  step: number;
  thread: number;
};

/** The kernel answers by changing `_recording`, and then with a `RecordReply`. */
export type RecordRequest = {
  type: "record";
  block?: number[];
  finding?: number;
};

export type RecordReply = {
  type: "recorded";
  error: string;
};

export type Layout = {
  /** A dtype's name, or "pointer", "struct", "array" or "bytes". */
  kind: string;
  nbytes: number;
  /** The name, the offset and the layout's index. */
  members?: [string, number, number][];
  element?: number;
};

export type RecordedLine = {
  /** Counted through all the files. */
  number: number;
  line: number;
  file: string;
  text: string;
};

export type RecordedStatement = {
  function: string;
  lines: Span;
  visible: number[];
};

/** In the calls from one place. */
export type RecordedVariable = {
  variable: number;
  caller: number;
  name: string;
  type: string;
  layout: number;
  /** Whether it is shown among the arrays. */
  isArray: boolean;
};

export type RecordedArray = {
  name: string;
  space: string;
  address: string;
  offset: number;
  layout: number;
  shape: number[];
};

export type BadAccess = {
  step: number;
  threads: number[];
  text: string;
};

export type WriteColumns = {
  nbytes: number;
  offsets: Column;
  steps: Column;
  threads: Column;
  /** As a `Column`, but not differences. */
  values: Span;
};

export type StepColumns = {
  places: Column;
  warps: Column;
  masks: Column;
  resumes: Column;
  isBarrier: Column;
};

export type BindingColumns = {
  /** The variable's index times 1024, plus the thread. */
  owners: Column;
  steps: Column;
  offsets: Column;
  since: Column;
};

export type AccessColumns = {
  steps: Column;
  threads: Column;
  offsets: Column;
  sizes: Column;
  isWrite: Column;
};

export type RecordedOpening = {
  step: number;
  thread: number;
  reason: string;
  offset: number;
};

export type RecordedBlock = {
  name: string;
  grid: number[];
  block: number[];
  number: number;
  isCut: boolean;
  notes: string[];
  output: string;
  opening: RecordedOpening;
  lines: RecordedLine[];
  statements: RecordedStatement[];
  /** The caller's place, or -1, and the statement. */
  places: [number, number][];
  layouts: Layout[];
  variables: RecordedVariable[];
  arrays: RecordedArray[];
  localBytes: number;
  localWindow: string;
  /** The parts of memory that are kept as they were at the start, by offset. */
  initial: [number, Span][];
  steps: StepColumns;
  bindings: BindingColumns;
  writes: WriteColumns[];
  accesses: AccessColumns;
  badAccesses: BadAccess[];
};

export type ReportTab = "source" | "arrays" | "access" | "divergence" | "shared" | "model";

/** One for each element. They travel as `PackedNumbers`. */
export type Numbers = number[];

export type PackedNumbers = {
  /** Between neighbours, which compress far better. */
  differences: number[];
};

export type ReportTraits = RecordingTraits & {
  tab: ReportTab;
  /** `Reports`, as deflated JSON. */
  _reports: DataView<ArrayBuffer>;
};

export type Remark = {
  kind: string;
  severity: string;
  lines: number[];
  problem: string;
  fix: string;
  /** What to ask for, if the debugger can open it. */
  finding: number | null;
};

export type ReportNote = {
  text: string;
  /** The only one that shows it, or None for all. */
  tab: ReportTab | null;
};

export type CounterColumn = {
  title: string;
  meaning: string;
  /** The one that explains it, if any. */
  picture: string;
};

export type SourceRow = {
  line: number;
  text: string;
  cells: string[];
  wasteful: boolean[];
  /** The kinds of its remarks. */
  tags: string[];
  severity: string | null;
};

/** Threads come in groups of `len(lightnesses)`, which take the hues in turn. */
export type Palette = {
  hues: number[];
  saturation: number;
  lightnesses: number[];
};

/** For the elements that were touched `minCount` times or more. */
export type Flag = {
  label: string;
  color: string;
  minCount: number;
};

export type ThreadLegend = {
  palette: Palette;
  threadLabel: string;
  emptyLabel: string;
  flag: Flag | null;
};

export type Role = "writer" | "reader";

/** An array's writes, or its reads. */
export type Touches = {
  /** The last to touch each element, counted across the grid. -1 is none. */
  threads: Numbers;
  counts: Numbers;
  caption: string;
};

export type ArrayMap = {
  name: string;
  /** The elements in a row, or 0 for a vector. */
  width: number;
  /** The elements in a row of its picture, where there is room. */
  columns: number;
  indices: Numbers;
  isKnown: Numbers;
  writer: Touches;
  reader: Touches;
  /** By title, its length and the ranges that were touched. */
  facts: Record<string, string>;
};

export type BankWord = {
  bank: number;
  wavefront: number;
  isConflict: boolean;
  lanes: number[];
  label: string;
};

export type WarpRequest = {
  line: number;
  space: string;
  action: string;
  variable: string;
  block: number;
  warp: number;
  nbytes: number;
  addresses: (number | null)[];
  elements: string[];
  cost: number;
  costText: string;
  /** It follows `costText`. */
  verdict: string;
  isWasteful: boolean;
  /** The greatest is shown first. */
  interest: [number, number];
  /** For the useful part of its picture, and for the wasted part. */
  legend: [string, string];
  /** Of a request to global memory: the bytes that it fetches, in order. */
  sectors: Span[];
  /** Of a request to shared memory. */
  words: BankWord[];
};

export type WarpStep = {
  line: number;
  code: string;
  /** For each lane. */
  isActive: boolean[];
  diverges: boolean;
};

export type Divergence = {
  line: number;
  block: number;
  warp: number;
  steps: WarpStep[];
  caveat: string;
};

export type SharedValues = Values & {
  base64: string;
};

export type SharedArray = {
  name: string;
  shape: number[];
  columns: number;
  values: SharedValues | null;
  isSet: Numbers;
  writer: Numbers;
  reader: Numbers;
};

export type Frame = {
  block: number;
  line: number;
  /** Whether the block had later barriers, which were not kept. */
  isCutShort: boolean;
  arrays: SharedArray[];
};

export type Model = {
  gpu: string;
  summary: string;
  /** As a percentage. */
  occupancy: string;
  limits: Record<string, number>;
  /** Null when the multiprocessor is full. */
  limiter: string | null;
  warps: number;
  warpsPerBlock: number;
  maxWarps: number;
  registers: number | null;
  sharedBytes: number;
  intensity: number;
  bound: string;
  rate: number;
  peak: number;
  lacks: string[];
  bandwidth: number;
};

export type Kernel = {
  name: string;
  launch: string;
  summary: string;
  grid: number[];
  block: number[];
  remarks: Remark[];
  notes: ReportNote[];
  totals: Record<string, number>;
  columns: CounterColumn[];
  rows: SourceRow[];
  arrays: ArrayMap[];
  writerLegend: ThreadLegend;
  readerLegend: ThreadLegend;
  requests: WarpRequest[];
  divergences: Divergence[];
  frames: Frame[];
  sharedLegend: ThreadLegend;
  models: Model[];
};

export type Report = {
  /** It tells two reports apart, and is empty for one alone. */
  letter: string;
  summary: string;
  /** That of its worst finding, or "none". */
  severity: string;
  hazards: Remark[];
  hazardSummary: string;
  totals: Record<string, number>;
  kernels: Kernel[];
  output: string;
};

export type Reports = {
  /** With their titles. */
  tabs: [ReportTab, string][];
  reports: Report[];
};

/** A start and a stop. */
export type Span = [number, number];

export type NonFinite = "nan" | "+inf" | "-inf";

/** Bins of equal width, and how many outliers lie to either side of them. */
export type Histogram = {
  start: string;
  width: string;
  counts: number[];
  below: number;
  above: number;
};

/** Elements come as text, since JSON rounds 64-bit integers. */
export type FiniteValues = {
  minimum: string;
  maximum: string;
  mean: number;
  colorRange: [number, number];
  histogram: Histogram;
};

export type Values = {
  dtype: string;
  shape: number[];
  finite: FiniteValues | null;
  /** For each kind that occurs, its count and its first flat index. */
  nonFinite: Partial<Record<NonFinite, [number, number]>>;
};

export type Summary = Values & {
  /** Negative in the file that is compared against. */
  number: number;
  replay: number | null;
  ordinal: number | null;
  stream: string | null;
  time: number | null;
  line: number | null;
};

/** A record or, with `previous`, its difference from that one. */
export type Subject = {
  record: number;
  previous: number | null;
};

export type TileRequest = Subject & {
  plane: number;
  rows: Span;
  columns: Span;
};

export type TileCells = {
  planes: Span;
  rows: Span;
  columns: Span;
  /** The height and width of what each cell stands for. It holds the most extreme element. */
  block: [number, number];
  dtype: string;
  /** Where the cells lie in the message's attachment. */
  bytes: Span;
};

export type TileSubject = Subject & {
  /** A difference has no summary of its own, so its tiles describe it. */
  values?: Values;
};

export type TileHeader = TileSubject & TileCells;

/** Rows of doubles, one for each `width` positions from `span[0]` on. */
export type CurveHeader = {
  span: Span;
  width: number;
  columns: string[];
  /** How many of the rows are as they were last sent, and so left out. */
  unchanged: number;
  bytes: Span;
};

export type WorkKind = "kernel" | "copy" | "memset" | "replay" | "record" | "wait" | "range" | "mark" | "node";

/** Where each column of doubles lies in the message's attachment. `kind`, `name` and `stream` are places in the update's lists. Unmeasured times are NaN. */
export type TimelineColumns = {
  number: Span;
  kind: Span;
  name: Span;
  stream: Span;
  depth: Span;
  cause: Span;
  hostStart: Span;
  hostDuration: Span;
  deviceStart: Span;
  deviceDuration: Span;
};

export type TimelineUpdate = {
  columns: TimelineColumns;
  kinds: WorkKind[];
  names: string[];
  /** Each is a device and a handle. */
  streams: [number, string][];
  /** Entries with lower numbers are gone, and there are never more than `capacity`. */
  oldest: number;
  capacity: number;
  /** What to add to a time, in seconds, to count it from the epoch. */
  epoch: number;
};

export type GraphFacts = {
  number: number;
  name: string;
  device: string;
  /** How the notebook's code would reach it, such as `graphs[3]`. */
  variable: string | null;
  nodeCount: number;
  replays: number;
};

/** Of a huge graph, the first nodes only. */
export type GraphStructure = {
  number: number;
  /** Each is a kind and a label. */
  operations: [string, string][];
  /** Each is a place in `operations`, and then the nodes that it depends on. */
  nodes: [number, ...number[]][];
};

export type GraphsUpdate = {
  graphs: GraphFacts[];
  structures: GraphStructure[];
  unlisted: number;
};
