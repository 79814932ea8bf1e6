// Bytes over time, in SVG that stretches to any size. A span is {start, end}.
import {formatBytes, formatDuration, withoutZeros} from "format";
import {h} from "preact";
import {percent} from "widgets";

const WIDTH = 4000, HEIGHT = 1000;
const TICK_PIXELS = 80;

export const leftOf = (span, time) => percent(time - span.start, span.end - span.start);

export const isInside = (span, time) => time >= span.start && time <= span.end;

// The indexes to draw: those inside the span, and one beyond each end.
export function visibleIndexes(times, span) {
    return [...times.keys()].filter((i) =>
        !(times[i + 1] <= span.start) && !(times[i - 1] >= span.end));
}

// Leaves room above the highest value.
export const ceilingOf = (values) => values.reduce((a, b) => Math.max(a, b), 4) * 1.06;

// `layers` are {className, levels, isLine}, from the back to the front.
export function Plot(span, top, times, indexes, layers) {
    const x = (i) => ((times[i] - span.start) / (span.end - span.start) * WIDTH).toFixed(1);
    const xs = indexes.map(x);
    return h("svg", {viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none",
                     "aria-hidden": true},
        xs.length > 0 && layers.map(({className, levels, isLine}) => {
            const ys = indexes.map((i) => Math.round(HEIGHT * (1 - levels[i] / top)));
            // Points within a level stretch add nothing.
            const points = xs.map((left, i) => ys[i] === ys[i - 1] && ys[i] === ys[i + 1] ? ""
                : `${left},${ys[i]} `).join("");
            const d = isLine ? `M${points}` : `M${xs[0]},${HEIGHT} ${points}V${HEIGHT}Z`;
            return h("path", {class: className, d});
        }));
}

export function ByteAxis(top, lines) {
    const step = 2 ** Math.ceil(Math.log2(top / (lines + 1))), ticks = [];
    for (let bytes = Math.max(step, 1); bytes < top; bytes += Math.max(step, 1))
        ticks.push(h("div", {class: "grid", style: {bottom: percent(bytes, top)}},
                     h("span", null, withoutZeros(formatBytes(bytes)))));
    return ticks;
}

// With as many digits as tell neighbouring ticks apart.
function tickText(time, period) {
    const [size, name] = [[3600e9, "h"], [60e9, "min"]].find(([unit]) => period % unit === 0) || [];
    if (!time || size)
        return time ? `${time / size} ${name}` : "0";
    const unit = formatDuration(time).split(" ")[1];
    return `${time / {ns: 1, "µs": 1e3, ms: 1e6, s: 1e9}[unit]} ${unit}`;
}

export function TimeAxis(span, pixels) {
    const least = Math.max(1, (span.end - span.start) * TICK_PIXELS / pixels), ticks = [];
    const unit = [3600e9, 60e9].find((size) => least >= size / 2)
        || 10 ** Math.floor(Math.log10(least));
    const period = unit * ([1, 2, 5, 10, 20, 30].find((factor) => factor * unit >= least)
        || Math.ceil(least / unit));
    for (let i = Math.ceil(span.start / period); i * period <= span.end - least / 4; i++)
        ticks.push(h("span", {style: {left: leftOf(span, i * period)}},
                     tickText(i * period, period)));
    return h("div", {class: "time-axis"}, ticks);
}
