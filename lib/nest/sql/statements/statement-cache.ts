/** Everything is forgotten once the statements add up to this many characters. */
const MAX_KEPT_TEXT = 2_000_000;

export class StatementCache<T> {
  private readonly entries = new Map<string, T>();
  private keptText = 0;

  get(statement: string, compute: () => T): T {
    let entry = this.entries.get(statement);
    if (entry !== undefined) return entry;
    this.entries.set(statement, (entry = compute()));
    this.keptText += statement.length;
    if (this.keptText > MAX_KEPT_TEXT) {
      this.entries.clear();
      this.keptText = 0;
    }
    return entry;
  }
}
