// Numbers as the analyzer's text views write them. Times are in nanoseconds.

const withDecimals = [0, 1, 2].map((digits) => new Intl.NumberFormat("en-US", {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    roundingMode: "halfEven",
    useGrouping: false,
}));
const grouped = new Intl.NumberFormat("en-US", {maximumFractionDigits: 0});

// Three significant digits, in the largest unit that fits.
function scaled(amount, step, units) {
    let unit = 0;
    for (; amount >= step - 0.5 && unit + 1 < units.length; unit++)
        amount /= step;
    const decimals = !unit || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    return `${withDecimals[decimals].format(amount)} ${units[unit]}`;
}

export const formatCount = (count) => grouped.format(Math.round(count) + 0);
export const formatBytes = (bytes) =>
    scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
export const formatDuration = (time) => scaled(time, 1000, ["ns", "µs", "ms", "s"]);
export const withoutZeros = (text) => text.replace(/[\d.]+/, Number);

export const signed = (format) => (change) =>
    `${change < 0 ? "-" : change ? "+" : ""}${format(Math.abs(change))}`;

export function formatShare(part, whole) {
    const percent = whole ? 100 * part / whole : 0;
    return percent > 0 && percent < 0.05 ? "<0.1%" : `${withDecimals[1].format(percent)}%`;
}

export const counted = (count, one, many = `${one}s`) =>
    `${formatCount(count)} ${Math.round(count) === 1 ? one : many}`;

// To the nanosecond, as `--at` takes it.
export function formatExactTime(time) {
    const digits = String(time).padStart(10, "0");
    return `${`${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0*$/, "")}s`;
}

export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
