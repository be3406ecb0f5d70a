// What the page reads of the bodies in `muster_shared::http::operator`.

export type Counts = Record<string, number>;

export interface Routes {
  overview: Overview;
  usage: { tenants: TenantUsage[]; unanswered?: string[] };
  nodes: { nodes: FleetNode[]; stale: boolean };
  sessions: { sessions: Session[]; next: string | null };
  joins: { joins: Timeline[]; next: string | null };
  [path: `joins/${string}`]: Timeline;
}

export interface Overview {
  now_ms: number;
  started_at_ms: number;
  version: string;
  sessions: number;
  players: number;
  joins: { granted: number; refused: Counts; by_outcome: Counts; by_path: Counts; by_nat_pair: NatPair[] };
  mediator: { routes: number; datagrams_received: number; relayed_bytes: number; drops: Counts } | null;
  drain: { draining: boolean; deadline_at_ms: number | null; done: boolean };
}

export interface FleetNode {
  name: string;
  answering: boolean;
  region: string;
  version: string;
  draining: boolean;
  load_percent: number;
  sessions: number;
  routes: number;
  mediator_up: boolean;
}

export interface NatPair {
  host: string;
  client: string;
  connected: Counts;
  failed: number;
}

export interface TenantUsage {
  tenant: string;
  sessions: number;
  players: number;
  joins_granted: number;
  joins_refused: number;
  joins_connected: number;
  relayed_bytes: number | null;
}

export interface Session {
  tenant: string;
  present: boolean;
  relay: string;
  listing: {
    id: string;
    name: string;
    version: string;
    capacity: number;
    players: number;
    visibility: string;
    created_at_ms: number;
  };
}

export interface Timeline {
  id: string;
  tenant: string;
  session: string | null;
  subject: string | null;
  started_at_ms: number;
  duration_ms: number | null;
  requested_from: string;
  relay: string | null;
  outcome: string | null;
  path: string | null;
  cause: string;
  explanation: string;
  host: Side;
  client: Side;
  steps: { at_ms: number; source: string; detail: string }[];
}

export interface Side {
  nat: string;
  network: string | null;
  reported: string | null;
}
