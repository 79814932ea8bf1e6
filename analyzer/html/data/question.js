// What the view asks of a profile: a moment, a range or the whole run; a metric; and a search.
import {comparisonMetrics, momentMetrics, rangeMetrics, wholeRunMetrics} from "metrics";
import {search} from "search";

// A time in the address may lie between slices, as after the server has joined some.
function chosenTime({history}, {at, from, to}) {
    if (history && Number(at) >= 0)
        return {at: history.nearest(Number(at))};
    if (!history || !(Number(from) < Number(to)))
        return {};
    const last = history.nearest(Number(to));
    return {after: Math.min(history.nearest(Number(from), -1), last - 1), last};
}

// What is left at the end, as its reader means it.
export function lastMetricKey({recording, shutdown}) {
    return recording ? "live_bytes" : shutdown ? "shutdown_bytes" : "leaked_bytes";
}

function chosenMetric(profile, metrics, key) {
    const usable = metrics.filter(({isUnknown}) => !isUnknown);
    const find = (wanted) => usable.find((metric) => metric.key === wanted);
    const onlyLeaks = profile.recording && !profile.live.bytes && profile.totals.leaked_bytes;
    return find(key) || (key === "live_bytes" && find(lastMetricKey(profile)))
        || (onlyLeaks && find("leaked_bytes")) || usable[0];
}

export function ask(profile, view) {
    const time = chosenTime(profile, view), {at, after, last} = time;
    const wholeRun = profile.remember("whole run", [], () =>
        (profile.isComparison ? comparisonMetrics : wholeRunMetrics)(profile));
    // Live statistics cannot tell what was allocated in a range, so there it serves only to zoom.
    const inTime = profile.remember("in time", [at, after, last], () =>
        "at" in time ? momentMetrics(profile, at)
            : "last" in time && !profile.from_statistics ? rangeMetrics(profile, after, last) : []);
    const metric = chosenMetric(profile, inTime.length ? inTime : wholeRun, view.metric);
    const offered = wholeRun.filter((other) => !other.isMinor || other === metric);
    return {
        profile, view, time, metric, inTime,
        wholeRun: offered,
        columns: inTime.length ? inTime : offered.filter(({isUnknown}) => !isUnknown),
        found: profile.remember("search", [view.q, view.only], () =>
            search(profile, view.q || "", view.only)),
    };
}
