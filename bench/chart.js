const [WIDTH, LABELS, BARS, ROW] = [770, 220, 330, 22];
const COLOURS = { ours: '#e0234e', peers: '#57606a', others: '#afb8c1' };

/** Bars of nanoseconds per ID as SVG. Each group has its own scale. */
export function drawChart(rowsByGroup) {
  const parts = [];
  let y = 0;
  for (const [group, rows] of Object.entries(rowsByGroup)) {
    y += ROW * 1.5;
    parts.push(`<text x="12" y="${y}" font-weight="bold">${group} (shorter is faster)</text>`);
    // One very slow case that is there for scale must not flatten the rest, so its bar is cut.
    const longest = Math.max(...rows.filter(({ kind }) => kind !== 'others').map(({ ns }) => ns));
    for (const { kind, name, ns, duplicates } of rows.toSorted((a, b) => a.ns - b.ns)) {
      y += ROW;
      const length = Math.round(Math.min(ns / longest, 1.1) * BARS);
      const repeats = duplicates ? `, ${duplicates.toLocaleString('en')} duplicates` : '';
      const note = ns > longest * 1.1 ? ' (bar cut short)' : repeats;
      parts.push(
        `<text x="${LABELS - 8}" y="${y}" text-anchor="end">${name}</text>`,
        `<rect x="${LABELS}" y="${y - 13}" width="${length}" height="16" fill="${COLOURS[kind]}"/>`,
        `<text x="${LABELS + length + 6}" y="${y}">${Math.round(ns)} ns${note}</text>`,
      );
    }
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + ROW}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
${parts.join('\n')}
</svg>
`;
}
