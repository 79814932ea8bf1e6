// Live bytes over time, stacked by the largest places, with markers. Resident memory has a lane and
// a scale of its own, because it is often many times the heap.
import {ByteAxis, ceilingOf, isInside, leftOf, Plot, TimeAxis, visibleIndexes} from "chart";
import {formatBytes, formatDuration} from "format";
import {h} from "preact";
import {go, NO_TIME, setLocal, state} from "state";
import {peakTime, TimeChoice} from "time_choice";
import {TotalsInTime} from "totals";
import {Button, classes, FrameName, openPlace, percent} from "widgets";

const STACKED_PLACES = 7;
const MARKER_PIXELS = 90;

export function stackedPlaces(profile) {
    return profile.remember("stacked", [], () =>
        profile.history ? profile.history.largestPlaces(STACKED_PLACES) : []);
}

function wholeSpan({history, timeline, duration}) {
    const start = history ? history.start : timeline[0].start;
    return {start, end: Math.max(duration * 1e9, history ? history.timeOf(history.last) : 0)};
}

export function shownSpan({profile, view}) {
    const whole = wholeSpan(profile), [start, end] = (view.window || "").split("-").map(Number);
    const span = {start: Math.max(start, whole.start), end: Math.min(end, whole.end)};
    return span.start < span.end ? span : whole;
}

// Live statistics know nothing before they were first read.
export function timesOf({history}) {
    return history.slices.map(({time}) => Math.max(time, history.start));
}

function heapSeries(profile) {
    const {history, timeline} = profile;
    if (!history)
        return {times: timeline.map(({start, end}) => (start + end) / 2),
                total: timeline.map(({highest}) => highest), stacked: []};
    const stacked = history.levelsOf(stackedPlaces(profile));
    stacked.forEach((levels, i) => i && levels.forEach((_, j) => levels[j] += stacked[i - 1][j]));
    return {times: timesOf(profile), total: history.slices.map(({level}) => level), stacked};
}

function heapLane(profile, span) {
    const {times, total, stacked} = profile.remember("series", [], () => heapSeries(profile));
    const indexes = visibleIndexes(times, span), peak = peakTime(profile);
    const top = ceilingOf([...indexes.map((i) => total[i]),
                           isInside(span, peak) ? profile.totals.peak_bytes : 0]);
    const layers = [
        {className: "others", levels: total},
        ...stacked.map((levels, i) => ({className: `color-${i}`, levels})).reverse(),
        {className: "outline", levels: total, isLine: true},
    ];
    return {top, drawing: h("div", {class: "lane heap"},
        ByteAxis(top, 3), Plot(span, top, times, indexes, layers),
        isInside(span, peak) && h("div", {class: "peak", style: {
            left: leftOf(span, peak), bottom: percent(profile.totals.peak_bytes, top)}}))};
}

function ResidentLane({timeline, lastEnd}, span) {
    const points = timeline.filter(({start, resident}) => resident && start <= lastEnd);
    const times = points.flatMap(({start, end}) => [start, end]);
    const levels = points.flatMap(({resident}) => [resident, resident]);
    const indexes = visibleIndexes(times, span), top = ceilingOf(indexes.map((i) => levels[i]));
    return points.length > 0 && h("div", {class: "lane resident"}, ByteAxis(top, 1),
        Plot(span, top, times, indexes, [{className: "area", levels},
                                         {className: "outline", levels, isLine: true}]),
        h("span", {class: "caption"}, "resident, without the profiler"));
}

// A label takes the room up to the next one, and is left out if the last is too close.
function Markers({markers}, span, pixels) {
    const least = (span.end - span.start) * MARKER_PIXELS / pixels;
    let free = -Infinity;
    return h("div", {class: "markers"},
        markers.filter(({time}) => isInside(span, time)).map(({time, label}) => {
            const isLate = time > span.end - least, from = isLate ? time - least : time;
            const hasRoom = from >= free;
            free = hasRoom ? from + least : free;
            return h("div", {class: classes("marker", isLate && "late"),
                             style: {left: leftOf(span, time)}},
                     hasRoom && h("span", null, label));
        }));
}

function Chosen({profile: {history}, time}, span) {
    if (!("at" in time || "last" in time))
        return null;
    const [from, to] = ("at" in time ? [time.at, time.at] : [time.after, time.last])
        .map((index) => history.timeOf(index));
    const [left, right] = [Math.max(from, span.start), Math.min(to, span.end)];
    return left <= right && h("div", {class: "chosen", style: {
        left: leftOf(span, left), width: percent(right - left, span.end - span.start)}});
}

function Pointed(profile, span) {
    const {pointed} = state.local, {history, timeline, markers} = profile;
    if (!pointed || pointed.index > history.last)
        return null;
    const time = pointed.isPeak ? peakTime(profile) : history.timeOf(pointed.index);
    const isEnd = !pointed.isPeak && pointed.index === history.last && !profile.recording;
    const level = pointed.isPeak ? profile.totals.peak_bytes
        : isEnd ? profile.totals.leaked_bytes : history.slices[pointed.index].level;
    const {resident} = time <= profile.lastEnd && timeline.find(({end}) => end >= time) || {};
    const marker = markers.find((other) => other.time === time);
    return isInside(span, time) && h("div",
        {class: classes("pointed", time > (span.start + span.end) / 2 && "late"),
         style: {left: leftOf(span, time)}},
        h("span", null, pointed.isPeak && "Peak at ", marker && `${marker.label}, `,
          `${formatDuration(time)}: ${formatBytes(level)} ${isEnd ? "never freed" : "live"}`,
          resident > 0 && `, ${formatBytes(resident)} resident`));
}

function Legend(profile) {
    const places = stackedPlaces(profile);
    return h("ul", {class: "legend"},
        places.map((place, i) => h("li", {key: place.id},
            Button([h("i", {class: `swatch color-${i}`}), FrameName(place)],
                   () => openPlace(place, {q: ""})))),
        places.length < profile.places.length && h("li", null, h("i", {class: "swatch others"}),
                                                   places.length ? "all others" : "live bytes"));
}

function hintFor({history, from_statistics: fromStatistics}) {
    if (!history)
        return "Added up from their starts. Choose one above to pick a moment or a range.";
    return `Click a moment, or drag a range${fromStatistics ? " to zoom into" : ""}.`;
}

const zoomToRange = ({from, to}) => from && to && go({window: `${from}-${to}`});

function handlersFor(question, span, top) {
    const choice = new TimeChoice(question, span, top);
    return {
        tabindex: 0,
        role: "application",
        "aria-label": "Timeline. Arrow keys choose a moment, and with Shift a range.",
        onPointerDown: (event) => choice.press(event),
        onPointerMove: (event) => choice.move(event),
        onPointerUp: (event) => choice.release(event),
        onPointerCancel: (event) => choice.release(event),
        onPointerLeave: () => setLocal({pointed: null}),
        onKeyDown: (event) => {
            if (event.key === "Enter" || event.key === "+")
                zoomToRange(state.view);
            else if (event.key === "-")
                go({window: ""});
            else if (event.key === "Escape")
                go(NO_TIME);
            else
                choice.takeKey(event);
        },
    };
}

export function Timeline({question}) {
    const {profile, view} = question;
    const span = !profile.isComparison && shownSpan(question);
    if (!span || span.end <= span.start)
        return null;
    const pixels = document.body.clientWidth - 120;
    const {top, lanes} = profile.remember("lanes", [span.start, span.end, pixels], () => {
        const heap = heapLane(profile, span);
        return {top: heap.top, lanes: h("div", null, Markers(profile, span, pixels), heap.drawing,
                                        ResidentLane(profile, span), TimeAxis(span, pixels))};
    });
    return h("section", {id: "timeline", tabindex: -1},
        h("div", {class: "bar"},
          h("h2", null, "Live bytes"),
          h("span", {class: "hint"}, hintFor(profile)),
          h("div", {class: "tools"},
            "last" in question.time && Button("Zoom in", () => zoomToRange(view)),
            view.window && Button("Zoom out", () => go({window: ""})),
            Object.keys(question.time).length > 0 && Button("Clear", () => go(NO_TIME)))),
        h("div", {id: "plot", ...profile.history && handlersFor(question, span, top)},
          lanes, Chosen(question, span), profile.history && Pointed(profile, span)),
        profile.remember("legend", [], () => Legend(profile)),
        TotalsInTime(question));
}
