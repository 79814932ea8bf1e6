// One dataset. A stack is a node of the call tree with a place; every figure is an array by stack.
import {CallTree} from "call_tree";
import {History} from "history";

// As enum ownership has them.
const OWN_BY_DEFAULT = 1, OWN = 2;

// The same in every dataset and every session, so that it can stand in an address.
export function keyOf(frame) {
    if (!frame.key) {
        const text = JSON.stringify([frame.function, frame.file, frame.line, frame.object]);
        let low = 0x811c9dc5, high = text.length;
        for (let i = 0; i < text.length; i++) {
            low = Math.imul(low ^ text.charCodeAt(i), 0x01000193);
            high = Math.imul(high, 31) + (low >>> 13) | 0;
        }
        frame.key = ((high >>> 22) * 2 ** 32 + (low >>> 0)).toString(36);
    }
    return frame.key;
}

// When the last of the processes ended; Infinity if one may still run.
function lastEndOf({views}) {
    const {processes = [], omitted} = views ? views.processes : {};
    return omitted || !processes.length || processes.some(({end}) => end === "running") ? Infinity
        : 1e9 * Math.max(...processes.map((process) => process.end_time));
}

export class Profile {
    constructor(data, part) {
        Object.assign(this, data);
        this.part = part;
        this.remembered = new Map();
        this.isComparison = "figures_before" in data;
        const least = data.frames.some(({ownership}) => ownership === OWN) ? OWN : OWN_BY_DEFAULT;
        for (const frame of [...data.frames, ...data.places])
            frame.isOwn = frame.ownership >= least;
        data.places.forEach((place, index) => place.index = index);
        // A comparison's place is a whole function. Its line only says which source to show.
        for (const place of this.isComparison ? data.places : [])
            place.location = place.location.replace(/:\d+$/, "");
        this.lastEnd = lastEndOf(data);
        // Loops over these are several times faster if all have one type.
        for (const figures of [data.figures, data.figures_before || {}])
            for (const key of Object.keys(figures))
                figures[key] = Float64Array.from(figures[key]);
        this.stackCount = data.stacks.node.length;
        this.placeOf = Int32Array.from(data.stacks.place);
        this.tree = new CallTree(
            data.frames, Int32Array.from(data.nodes.parent_distance, (back, node) => node - back),
            Int32Array.from(data.nodes.frame), Int32Array.from(data.stacks.node));
        this.history = data.history && data.history.slices.length ? new History(this) : null;
    }

    // Computes again only if the inputs are others than last time.
    remember(name, inputs, compute) {
        let entry = this.remembered.get(name);
        if (!entry || entry.inputs.some((input, i) => input !== inputs[i]))
            this.remembered.set(name, entry = {inputs, value: compute()});
        return entry.value;
    }

    // `mask` may say which stacks count.
    sumByPlace(values, mask) {
        const sums = new Float64Array(this.places.length);
        for (let stack = 0; stack < this.stackCount; stack++)
            if (!mask || mask[stack])
                sums[this.placeOf[stack]] += values[stack];
        return sums;
    }

    // For each place, its stack with the value that is furthest from 0, or else with most bytes.
    largestStacks(values, mask) {
        const largest = new Int32Array(this.places.length).fill(-1), {bytes} = this.figures;
        for (let stack = 0; stack < this.stackCount; stack++) {
            const place = this.placeOf[stack], other = largest[place];
            const lead = other < 0 ? 1 : Math.abs(values[stack]) - Math.abs(values[other]);
            if ((!mask || mask[stack]) && (lead || bytes[stack] - bytes[other]) > 0)
                largest[place] = stack;
        }
        return largest;
    }

    // Innermost first.
    framesOf(stack) {
        return this.tree.framesFrom(this.tree.nodeOf[stack]);
    }

    // The index of the nearest own frame among those, or -1.
    nearestOwn(frames) {
        const own = frames.findIndex(({ownership}) => ownership === OWN);
        return own >= 0 ? own : frames.findIndex(({ownership}) => ownership);
    }

    placeWithKey(key) {
        const byKey = this.remember("places by key", [], () =>
            new Map(this.places.map((place) => [keyOf(place), place])));
        return byKey.get(key);
    }

    sourceOf(file) {
        return this.remember(`source ${file}`, [], () => {
            const source = this.sources.find((other) => other.file === file);
            return source && {remark: source.remark, lines: new Map(source.lines)};
        });
    }
}
