/** The driver adapter that the client was given. */
export interface DriverAdapter {
  readonly adapterName: string;
  connect(): Promise<{ dispose(): Promise<void> }>;
}

export function driverOf(connected: object) {
  return Object(connected).underlyingDriver();
}

export function postgresSchemaOf(adapter: unknown): string | undefined {
  return Object(adapter).options?.schema;
}
