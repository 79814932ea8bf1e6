// The calls from `main` to the places. Node 0 is the root, and a parent comes before its children.

export class CallTree {
    // `parents` and `frameOf` are by node, and `nodeOf` by stack.
    constructor(frames, parents, frameOf, nodeOf) {
        Object.assign(this, {frames, parents, frameOf, nodeOf, size: parents.length});
        this.firstChild = new Int32Array(this.size);
        this.nextSibling = new Int32Array(this.size);
        for (let node = this.size - 1; node > 0; node--) {
            this.nextSibling[node] = this.firstChild[parents[node]];
            this.firstChild[parents[node]] = node;
        }
    }

    frameAt(node) {
        return node ? this.frames[this.frameOf[node]] : null;
    }

    framesFrom(node) {
        const frames = [];
        for (; node; node = this.parents[node])
            frames.push(this.frameAt(node));
        return frames;
    }

    // For each node, the values of all stacks through it.
    sums(values) {
        const {parents, nodeOf} = this, sums = new Float64Array(this.size);
        for (let stack = 0; stack < nodeOf.length; stack++)
            sums[nodeOf[stack]] += values[stack];
        for (let node = this.size - 1; node > 0; node--)
            sums[parents[node]] += sums[node];
        return sums;
    }

    // For each stack, whether it has one of the frames that are marked.
    stacksThrough(marks) {
        const passes = new Uint8Array(this.size);
        for (let node = 1; node < this.size; node++)
            passes[node] = passes[this.parents[node]] | marks[this.frameOf[node]];
        return Uint8Array.from(this.nodeOf, (node) => passes[node]);
    }

    // The tree in which a call into a library stands for all library frames below it.
    folded() {
        const parents = [0], frameOf = [-1], copies = new Int32Array(this.size);
        const children = new Map(), {frames} = this;
        for (let node = 1; node < this.size; node++) {
            const parent = copies[this.parents[node]], frame = this.frameOf[node];
            if (parent && !frames[frame].isOwn && !frames[frameOf[parent]].isOwn) {
                copies[node] = parent;
                continue;
            }
            const key = parent * frames.length + frame;
            if (!children.has(key)) {
                children.set(key, parents.length);
                parents.push(parent);
                frameOf.push(frame);
            }
            copies[node] = children.get(key);
        }
        return new CallTree(frames, Int32Array.from(parents), Int32Array.from(frameOf),
                            this.nodeOf.map((node) => copies[node]));
    }
}
