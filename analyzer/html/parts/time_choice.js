// Choosing a moment or a range on the timeline, by pointer and by keys.
import {lastMetricKey} from "question";
import {go, NO_TIME, preview, setLocal, state} from "state";

const SNAP_PIXELS = 5, DRAG_PIXELS = 4;
// A spike draws the pointer to itself if it stands out by this part of the chart's height.
const SPIKE_PART = 0.08;
const PAGE_PART = 1 / 16;

export function peakTime(profile) {
    return profile.history && profile.totals.peak_bytes && !profile.from_statistics
        ? Math.round(profile.peak_time * 1e9) : NaN;
}

// The slices that are markers or spikes.
function landmarksOf({history, markers}, top) {
    const {slices} = history, marked = new Set(markers.map(({time}) => time));
    const level = (i) => slices[i] ? slices[i].level : 0;
    return [...slices.keys()].filter((i) => i >= history.first && (marked.has(slices[i].time)
        || level(i) - Math.max(level(i - 1), level(i + 1)) > SPIKE_PART * top));
}

export class TimeChoice {
    constructor(question, span, top) {
        const {profile} = question;
        Object.assign(this, {question, profile, span, history: profile.history});
        this.landmarks = profile.remember("landmarks", [top], () => landmarksOf(profile, top));
    }

    // The peak and the end are totals of their own.
    momentView(index) {
        if (index === this.history.last)
            return {...NO_TIME, metric: this.profile.recording ? "live_bytes" : "leaked_bytes"};
        return {...NO_TIME, at: this.history.timeOf(index)};
    }

    rangeView(a, b) {
        const [from, to] = [Math.min(a, b), Math.max(a, b)].map((i) => this.history.timeOf(i));
        return a === b ? NO_TIME : {at: "", from, to};
    }

    // What the pointer means: a slice's `index`, or else the peak.
    pointed({clientX, currentTarget}, lowest) {
        const {history, span} = this, {left, width} = currentTarget.getBoundingClientRect();
        const perPixel = (span.end - span.start) / width;
        const time = span.start + Math.max(0, Math.min(width, clientX - left)) * perPixel;
        const pixelsTo = (other) => Math.abs(other - time) / perPixel;
        const [near] = this.landmarks.map((index) => [pixelsTo(history.timeOf(index)), index])
            .filter(([pixels]) => pixels <= SNAP_PIXELS).sort((a, b) => a[0] - b[0]);
        const isPeak = pixelsTo(peakTime(this.profile)) <= (near ? near[0] : SNAP_PIXELS);
        return {index: near ? near[1] : history.nearest(time, lowest), isPeak};
    }

    press(event) {
        if (event.button)
            return;
        event.currentTarget.setPointerCapture(event.pointerId);
        const anchor = this.history.timeOf(this.pointed(event, -1).index);
        setLocal({press: {x: event.clientX, isDrag: false}, anchor});
    }

    move(event) {
        const {press, anchor} = state.local;
        if (press && Math.abs(event.clientX - press.x) > DRAG_PIXELS)
            press.isDrag = true;
        if (!press || !press.isDrag) {
            setLocal({pointed: this.pointed(event)});
            return;
        }
        state.local.pointed = null;
        preview(this.rangeView(this.history.nearest(anchor, -1), this.pointed(event, -1).index));
    }

    release(event) {
        const {press} = state.local, {index, isPeak} = this.pointed(event);
        state.local.press = null;
        if (press && !press.isDrag)
            go(isPeak ? {...NO_TIME, metric: "peak_bytes"} : this.momentView(index));
        else if (press)
            go({});
    }

    // Where the keys go on from: the chosen moment, or the end of the range that last moved.
    cursor() {
        const {time, metric} = this.question, {history} = this;
        if ("at" in time)
            return time.at;
        if ("last" in time)
            return state.local.anchor === history.timeOf(time.last) ? time.after : time.last;
        if (metric.key === "peak_bytes")
            return history.nearest(peakTime(this.profile));
        return [lastMetricKey(this.profile), "leaked_bytes"].includes(metric.key) ? history.last
            : history.first;
    }

    destination(key, cursor) {
        const {history, landmarks, span} = this, page = (span.end - span.start) * PAGE_PART;
        const pageOn = (sign) => sign * Math.max(sign * cursor + 1,
            sign * history.nearest(history.timeOf(cursor) + sign * page, -1));
        const earlier = () => landmarks.filter((index) => index < cursor).pop();
        const later = () => landmarks.find((index) => index > cursor);
        const move = {
            ArrowLeft: () => cursor - 1, ArrowRight: () => cursor + 1,
            PageUp: () => pageOn(-1), PageDown: () => pageOn(1),
            ArrowUp: earlier, ArrowDown: later,
            Home: () => -1, End: () => history.last,
        }[key];
        const index = move && move();
        return move && (index === undefined ? cursor : Math.max(-1, Math.min(history.last, index)));
    }

    takeKey(event) {
        const {time} = this.question, {history} = this;
        const cursor = this.cursor(), index = this.destination(event.key, cursor);
        if (index === undefined || event.altKey || event.ctrlKey || event.metaKey)
            return;
        event.preventDefault();
        const replaces = Object.keys(time).length > 0;
        if (!event.shiftKey) {
            go(this.momentView(Math.max(history.first, index)), replaces);
            return;
        }
        const anchor = "last" in time ? time.after + time.last - cursor : cursor;
        state.local.anchor = history.timeOf(anchor);
        go(index === anchor ? this.momentView(Math.max(history.first, index))
            : this.rangeView(anchor, index), replaces);
    }
}
