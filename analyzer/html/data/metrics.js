// The figures that can be chosen. Each has its `values` and `widths` by stack, perhaps `blocks`,
// and the `sort` by which the command line ranks it.
import {counted, formatBytes, formatCount, formatDuration, formatShare, signed} from "format";

function sum(values) {
    let total = 0;
    for (let i = 0; i < values.length; i++)
        total += values[i];
    return total;
}

function metric(key, title, values, more) {
    return {key, title, values, widths: values, sort: key, format: formatBytes, total: sum(values),
            ...more};
}

export const CLASSES = {
    lost_bytes: "Lost",
    indirectly_lost_bytes: "Indirectly lost",
    possibly_lost_bytes: "Possibly lost",
    reachable_bytes: "Reachable",
    unscanned_bytes: "Not scanned",
};

function peakNote(profile, blocks) {
    if (profile.from_statistics)
        return "of whole processes; not known by place";
    return profile.peak_is_upper_bound ? "at most: a sum of peaks"
        : `${blocks} at ${formatDuration(profile.peak_time * 1e9)}`;
}

function wholeRunMetric(profile, key, title, note) {
    const {figures, margins} = profile, blocks = figures[key.replace(/_bytes$/, "_blocks")];
    const own = metric(key, title, figures[key], key.endsWith("_bytes") && {blocks});
    own.note = note(own.blocks && counted(sum(own.blocks), profile.unit));
    if (margins && margins[key])
        own.note = `± ${formatShare(margins[key], own.total)}, ${own.note}`;
    return own;
}

// One that is `isMinor` is offered only once it has been chosen elsewhere.
export function wholeRunMetrics(profile) {
    const {totals, live, recording, short_lived: brief} = profile;
    const offer = (key, title, note = (blocks) => blocks, more = {}) =>
        key in profile.figures && {...wholeRunMetric(profile, key, title, note), ...more};
    const leakNote = (blocks) => !brief ? blocks
        : `${blocks}; ${formatBytes(brief.leaked_bytes)} by short-lived processes`;
    return [
        recording && offer("live_bytes", "Live now", undefined, {sort: "leaked_bytes"}),
        offer("peak_bytes", "At the peak", (blocks) => peakNote(profile, blocks),
              {total: totals.peak_bytes, isUnknown: profile.from_statistics}),
        offer("shutdown_bytes", "At shutdown"),
        offer("leaked_bytes", profile.leak_title, leakNote,
              {isMinor: recording && totals.leaked_bytes === live.bytes}),
        ...Object.entries(CLASSES).map(([key, title]) =>
            offer(key, title, (blocks) => blocks ? `${blocks} out of reach` : "",
                  {isMinor: key !== "lost_bytes"})),
        offer("bytes", "Allocated",
              () => `${formatBytes(totals.bytes / (totals.allocs || 1))} a call`),
        offer("allocs", "Allocations", () => counted(totals.frees, "free"), {format: formatCount}),
    ].filter(Boolean);
}

// A box is as wide as the larger side of each stack, so that what is gone still shows.
export function comparisonMetrics(profile) {
    const {totals, totals_before: totalsBefore} = profile;
    const titles = {peak_bytes: "At the peak", leaked_bytes: profile.leak_title, lost_bytes: "Lost",
                    bytes: "Allocated", allocs: "Allocations"};
    return Object.keys(titles).filter((key) => key in profile.figures).map((key) => {
        const before = profile.figures_before[key], after = profile.figures[key];
        const isUnknown = key === "peak_bytes" && !profile.knows_peaks;
        const plain = key === "allocs" ? formatCount : formatBytes;
        return metric(key, titles[key], after.map((value, stack) => value - before[stack]), {
            before, after, plain,
            widths: after.map((value, stack) => Math.max(value, before[stack])),
            format: signed(plain),
            total: totals[key] - totalsBefore[key],
            isUnknown,
            note: `${plain(totalsBefore[key])} → ${plain(totals[key])}`
                + (isUnknown ? "; not known by place" : ""),
        });
    });
}

const estimated = (profile, metrics) => !profile.sample_bytes ? metrics
    : metrics.map((one) => ({...one, note: `an estimate; ${one.note}`}));

export function momentMetrics(profile, index) {
    const {history} = profile, {bytes, blocks} = history.liveAt(index);
    const counts = !profile.from_statistics;
    const title = `Live at ${formatDuration(history.timeOf(index))}`;
    return estimated(profile, [metric("then", title, bytes, {
        blocks: counts && blocks,
        sort: "leaked_bytes",
        note: counts ? counted(sum(blocks), profile.unit) : "by the nearest reading",
    })]);
}

export function rangeMetrics(profile, after, last) {
    const {history} = profile, allocated = history.allocatedIn(after, last);
    const stayed = history.stayedFrom(after, last);
    const times = [after, last].map((index) => formatDuration(history.timeOf(index)));
    return estimated(profile, [
        metric("stayed", "Stayed", stayed.bytes, {
            blocks: stayed.blocks,
            sort: "leaked_bytes",
            note: `${counted(sum(stayed.blocks), profile.unit)} not freed by ${times[1]}`,
        }),
        metric("range_bytes", "Allocated in range", allocated.bytes,
               {sort: "bytes", note: `from ${times.join(" to ")}`}),
        metric("range_allocs", "Allocations in range", allocated.blocks,
               {sort: "allocs", format: formatCount, note: `from ${times.join(" to ")}`}),
    ]);
}
