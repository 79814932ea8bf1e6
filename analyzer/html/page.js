// Ties the parts together. The state is a metric or a moment, and a search.
/* global byId, element, formatBytes, formatCount, formatSeconds, formatShare, counted, Timeline,
   FlameGraph, Tables */

const REFRESH_MILLISECONDS = 1000;
const SERVER_LINKS = ["places.json", "places.csv", "metrics", "debug/pprof/heap"];
// Without notes of levels the views warn that there are no times, but the server keeps its own.
const STATISTICS_NOTE = {
    is_note: true,
    incomplete: false,
    text: "these are live statistics (-H off): the timeline has only what this server has read, "
        + "and the peak is the sum of whole processes' peaks",
};

let data, chosenKey, chosenTime;

const timeline = new Timeline(byId("timeline"), (stop) => {
    chosenTime = stop.time;
    choose(stop.isPeak ? "peak_bytes" : "then");
});
const flame = new FlameGraph(byId("flame"), () => render());
const tables = new Tables();

function choose(key) {
    chosenKey = key;
    tables.sortBy(key);
    render();
}

function metricsOfData() {
    const {totals, live} = data, blocks = (count) => counted(count, "block");
    const peakNote = data.from_statistics ? "not known by place"
        : data.peak_is_upper_bound ? "at most: a sum of peaks"
            : `${blocks(data.peak_blocks)} at ${formatSeconds(data.peak_time)}`;
    const average = formatBytes(totals.bytes / (totals.allocs || 1));
    return [
        data.recording && {key: "live_bytes", title: "Live now", total: live.bytes,
                           note: blocks(live.blocks)},
        {key: "peak_bytes", title: "At the peak", note: peakNote, disabled: data.from_statistics},
        data.shutdown && {key: "shutdown_bytes", title: "At shutdown",
                          total: data.shutdown.shutdown_bytes,
                          note: blocks(data.shutdown.shutdown_blocks)},
        (!data.recording || totals.leaked_bytes !== live.bytes)
            && {key: "leaked_bytes", title: data.leak_title, note: blocks(totals.leaked_blocks)},
        "lost_bytes" in totals && {key: "lost_bytes", title: "Lost",
                                   note: `${blocks(totals.lost_blocks)} out of reach`},
        {key: "bytes", title: "Allocated", note: `${average} a call`},
        {key: "allocs", title: "Allocations", note: counted(totals.frees, "free"),
         format: formatCount},
    ].filter(Boolean)
        .map((metric) => ({format: formatBytes, total: totals[metric.key], ...metric}));
}

// Adds up the changes of all moments up to this one, for the tree and for the places.
function metricOfMoment(moment) {
    data.tree.then = new Float64Array(data.tree.parent.length);
    data.places.forEach((place) => place.then = 0);
    data.place_callers.then = [...data.place_callers.bytes];
    const upToNow = data.moments.slice(0, data.moments.indexOf(moment) + 1);
    for (const {nodes, places, callers} of upToNow) {
        for (let i = 0; i < nodes.length; i += 2)
            data.tree.then[nodes[i]] += nodes[i + 1];
        for (let i = 0; i < places.length; i += 2)
            data.places[places[i]].then += places[i + 1];
        for (let i = 0; i < callers.length; i += 2)
            data.place_callers.then[callers[i]] = callers[i + 1];
    }
    return {key: "then", title: `Live at ${formatSeconds(moment.time)}`, total: moment.level,
            note: "selected on the timeline", format: formatBytes};
}

function chosenMoment() {
    const distance = (moment) => Math.abs(moment.time - chosenTime);
    return chosenKey === "then" && data.moments.reduce((a, b) => distance(b) < distance(a) ? b : a);
}

function metricButton({key, title, total, note, format, disabled = false}) {
    const margin = data.margins && data.margins[key];
    return element("button", {disabled, ariaPressed: key === chosenKey, onclick: () => choose(key)},
                   element("span", {}, title),
                   element("strong", {title: formatCount(total)}, format(total)),
                   element("small", {},
                           margin ? `± ${formatShare(margin, total)}, ${note}` : note));
}

function render() {
    const moment = chosenMoment();
    const metrics = [...metricsOfData(), ...(moment ? [metricOfMoment(moment)] : [])];
    const usable = metrics.filter((metric) => !metric.disabled);
    const metric = usable.find(({key}) => key === chosenKey);
    if (!metric) {
        const ended = chosenKey === "live_bytes";
        const left = data.shutdown ? "shutdown_bytes" : "leaked_bytes";
        choose(ended ? left : usable[0].key);
        return;
    }
    byId("metrics").replaceChildren(...metrics.map(metricButton));
    if (!byId("timeline-section").hidden)
        timeline.draw(moment || (chosenKey === "peak_bytes" && timeline.peak),
                      byId("resident").checked);

    const sought = byId("search").value.trim().toLowerCase();
    const matching = sought && data.names.map(({full}) => full.toLowerCase().includes(sought));
    flame.show(data.tree[chosenKey], metric.format, matching);
    byId("flame-title").textContent = `${metric.title}, by caller`;
    byId("unzoom").hidden = !flame.zoomedNode();
    const matched = matching && flame.matchedValue();
    byId("matches").textContent = !matching ? "Click a box to zoom in."
        : `Matching boxes hold ${data.tree.left_out ? "at least " : ""}`
          + `${metric.format(matched)} (${formatShare(matched, metric.total)})`;
    tables.show(data, usable, matching, chosenKey);
}

function showHeading() {
    const [first] = data.processes, command = first && first.command || data.path;
    byId("command").textContent = byId("command").title = command;
    document.title = `${command} – Heapledger`;
    byId("facts").textContent = [
        data.path + (data.experiment_count > 1 ? ` and ${data.experiment_count - 1} more` : ""),
        formatSeconds(data.duration),
        counted(data.process_count, "process", "processes"),
        data.signal && `ended by signal ${data.signal}`,
        data.attached && `attached in mid-life, ${data.attached_until}: earlier blocks are unknown`,
        `${data.kind} memory`,
        data.selection && `only ${data.selection}`,
        ...Object.entries(data.other_peaks).map(
            ([kind, peak]) => `--kind ${kind} has a peak of ${formatBytes(peak)}`),
    ].filter(Boolean).join(" · ");
    byId("warnings").replaceChildren(...data.warnings
        .filter(({code}) => !(code === "live" && data.recording))
        .map((warning) => warning.code === "live_only" && data.served && !data.has_history
            ? STATISTICS_NOTE : warning)
        .sort((a, b) => b.incomplete - a.incomplete)
        .map(({text, incomplete, is_note: isNote}) =>
            element("li", {className: incomplete ? "incomplete" : ""},
                    `${isNote ? "Note" : "Warning"}: ${text}`)));
}

function showFooter() {
    const pruned = [
        [data.tree.left_out, "small calls from the flame graphs, shown as [smaller calls]"],
        [data.places_left_out, "small places"],
        [data.functions_left_out, "small functions"],
        [data.process_count - data.processes.length, "later processes"],
        [data.markers_left_out, "earlier markers"],
        [data.moments.length * (data.moment_stride - 1), "moments that could have been selected"],
    ].filter(([count]) => count).map(([count, what]) => `${formatCount(count)} ${what}`);
    byId("pruned").textContent = pruned.length
        ? `Pruned to keep this page small: ${pruned.join("; ")}. The totals include everything.`
        : "Nothing was pruned.";
    byId("links").replaceChildren(
        ...(data.served ? SERVER_LINKS : []).map((href) => element("a", {href}, href)));
}

function showStatus(text, className = "") {
    Object.assign(byId("status"), {textContent: text, className});
}

function load(text) {
    data = JSON.parse(text);
    data.names = data.names.map(([label, full = label]) => ({label, full}));
    data.places.forEach((place, i) => Object.assign(place, {row: i, name: data.place_names[i]}));
    data.functions.forEach((row) => row.function = data.names[row.name].full);
    timeline.load(data);
    flame.load(data);
    byId("timeline-section").hidden = !timeline.points.length || timeline.end <= timeline.start;
    byId("resident-key").hidden = !timeline.points.some((point) => point.resident);
    byId("timeline-hint").textContent = data.experiment_count > 1
        ? "The experiments are added up from their starts."
        : "Click a moment to see the heap then.";
    showStatus(data.behind ? "Recording; catching up"
        : data.recording ? "Recording" : data.served ? "Finished" : "");
    showHeading();
    showFooter();
    render();
}

// A large report is fetched less often, so that the server has time to follow the program.
async function keepRefreshing() {
    for (let cost = 0; data.recording;) {
        await new Promise((wake) => setTimeout(wake, Math.max(REFRESH_MILLISECONDS, 5 * cost)));
        if (document.hidden || !getSelection().isCollapsed)
            continue;
        const start = performance.now();
        try {
            load(await (await fetch("page/data")).text());
            await tables.fetchBlocks();
            cost = performance.now() - start;
        } catch (error) {
            showStatus("The server does not answer", "lost");
        }
    }
}

byId("search").oninput = byId("resident").onchange = window.onresize = render;
matchMedia("(prefers-color-scheme: dark)").onchange = render;
byId("unzoom").onclick = () => {
    flame.zoomPath = [];
    render();
};
load(byId("data").textContent);
keepRefreshing();
