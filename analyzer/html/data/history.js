// The heap over time. It is known exactly at the end of each slice; index -1 is the start.

// What a change is of, as in slice_sums.h. From 0 on, it is the blocks allocated in that slice.
const OF_ALLOCATIONS = -1, OF_LEFTOVERS = -2;

// Allocations are no changes of what is live, so they count only if they alone are asked for.
function addChanges(slice, least, most, bytes, blocks) {
    const {stacks, of} = slice;
    for (let i = 0; i < of.length; i++) {
        if (of[i] >= least && of[i] <= most && (of[i] !== OF_ALLOCATIONS || least === most)) {
            bytes[stacks[i]] += slice.bytes[i];
            blocks[stacks[i]] += slice.blocks[i];
        }
    }
}

export class History {
    constructor(profile) {
        const {slices, first_known: firstKnown, one_block: oneBlock} = profile.history;
        Object.assign(this, {profile, slices});
        this.start = Math.max(firstKnown, profile.timeline[0].start);
        this.last = slices.length - 1;
        const first = slices.findIndex(({time}) => time >= this.start);
        this.first = first < 0 ? this.last : first;
        for (const slice of slices) {
            let stack = 0;
            slice.stacks = Int32Array.from(slice.stack_step, (step) => stack += step);
            slice.of = Int32Array.from(slice.of);
            slice.bytes = Float64Array.from(slice.bytes);
            slice.blocks = Float64Array.from(slice.blocks, (blocks) => blocks / oneBlock);
            delete slice.stack_step;
        }
    }

    timeOf(index) {
        return index < 0 ? this.start : this.slices[index].time;
    }

    nearest(time, lowest = this.first) {
        let best = lowest;
        for (let i = this.first; i <= this.last; i++)
            if (Math.abs(this.timeOf(i) - time) < Math.abs(this.timeOf(best) - time))
                best = i;
        return best;
    }

    // By stack, the sum of those changes after `after` and up to `last` that are of least..most.
    sum(after, last, least, most) {
        const {stackCount} = this.profile;
        const bytes = new Float64Array(stackCount), blocks = new Float64Array(stackCount);
        for (const slice of this.slices.slice(after + 1, last + 1))
            addChanges(slice, least, most, bytes, blocks);
        return {bytes, blocks};
    }

    liveAt(index) {
        return this.sum(-1, index, OF_LEFTOVERS, index);
    }

    allocatedIn(after, last) {
        return this.sum(after, last, OF_ALLOCATIONS, OF_ALLOCATIONS);
    }

    // What was allocated in the range, and not freed by its end.
    stayedFrom(after, last) {
        return this.sum(after, last, after + 1, last);
    }

    // Calls `visit` after each slice, with the live bytes by place and the slice's stacks.
    walk(visit) {
        const {placeOf, places} = this.profile, levels = new Float64Array(places.length);
        this.slices.forEach(({stacks, of, bytes}, index) => {
            for (let i = 0; i < of.length; i++)
                if (of[i] !== OF_ALLOCATIONS)
                    levels[placeOf[stacks[i]]] += bytes[i];
            visit(levels, index, stacks);
        });
    }

    // For each of the places, its live bytes at each slice.
    levelsOf(places) {
        const series = places.map(() => new Float64Array(this.slices.length));
        this.walk((levels, index) =>
            places.forEach((place, i) => series[i][index] = levels[place.index]));
        return series;
    }

    // Those that ever held most. The most lasting come first, so that spikes sit on top.
    largestPlaces(count) {
        const {placeOf, places} = this.profile, highest = new Float64Array(places.length);
        this.walk((levels, index, stacks) => {
            for (let i = 0; i < stacks.length; i++) {
                const place = placeOf[stacks[i]];
                highest[place] = Math.max(highest[place], levels[place]);
            }
        });
        const top = Math.max(...this.slices.map(({level}) => level));
        const largest = places.filter(({index}) => highest[index] > top / 200)
            .sort((a, b) => highest[b.index] - highest[a.index]).slice(0, count);
        return this.levelsOf(largest).map((levels, i) => [levels.reduce((a, b) => a + b), i])
            .sort(([a], [b]) => b - a).map(([, i]) => largest[i]);
    }
}
