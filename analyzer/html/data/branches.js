// A call tree under one metric, from `main` down or from the places out. Branches are made only
// when they are looked at. Each has a `value`, and a `width`, which differs only in a comparison.

const widestFirst = (a, b) => b.width - a.width;

class Branch {
    constructor(parent, frame, value, width) {
        this.parent = parent;
        this.frame = frame;
        this.value = value;
        this.width = width;
        this.made = null;
    }

    get children() {
        return this.made || (this.made = this.makeChildren().sort(widestFirst));
    }

    // From below the root to this one.
    get path() {
        const path = [];
        for (let branch = this; branch.parent; branch = branch.parent)
            path.push(branch);
        return path.reverse();
    }
}

class Callee extends Branch {
    constructor(parent, weighed, node) {
        super(parent, weighed.tree.frameAt(node), weighed.values[node], weighed.widths[node]);
        this.weighed = weighed;
        this.node = node;
    }

    makeChildren() {
        const {tree, widths} = this.weighed, children = [];
        for (let node = tree.firstChild[this.node]; node; node = tree.nextSibling[node])
            if (widths[node])
                children.push(new Callee(this, this.weighed, node));
        return children;
    }
}

// All of these share the arrays `stacks` and `nodes`, in which each has a range, and its children
// parts of that. `nodes` has the next caller of each stack.
class Caller extends Branch {
    constructor(parent, frame, shared) {
        super(parent, frame, 0, 0);
        this.shared = shared;
        this.start = 0;
        this.stackCount = 0;
    }

    // Without the cost of making them.
    get hasChildren() {
        return this.made ? this.made.length > 0
            : this.shared.nodes.subarray(this.start, this.start + this.stackCount).some(Boolean);
    }

    makeChildren() {
        const {tree, stacks, nodes, values, widths, childOf} = this.shared, children = [];
        const {frameOf, parents} = tree, end = this.start + this.stackCount;
        const ownStacks = stacks.slice(this.start, end), ownNodes = nodes.slice(this.start, end);
        const frames = [];
        for (let i = 0; i < ownNodes.length; i++) {
            if (!ownNodes[i])
                continue;
            const frame = frameOf[ownNodes[i]];
            if (!childOf[frame]) {
                childOf[frame] = children.push(new Caller(this, tree.frames[frame], this.shared));
                frames.push(frame);
            }
            const child = children[childOf[frame] - 1];
            child.stackCount++;
            child.value += values[ownStacks[i]];
            child.width += widths[ownStacks[i]];
        }
        let start = this.start;
        const free = Int32Array.from(children, (child) => {
            child.start = start;
            start += child.stackCount;
            return child.start;
        });
        for (let i = 0; i < ownNodes.length; i++) {
            if (!ownNodes[i])
                continue;
            const position = free[childOf[frameOf[ownNodes[i]]] - 1]++;
            stacks[position] = ownStacks[i];
            nodes[position] = parents[ownNodes[i]];
        }
        frames.forEach((frame) => childOf[frame] = 0);
        return children;
    }
}

export function calleesOf(tree, {values, widths}) {
    const sums = tree.sums(values);
    return new Callee(null, {tree, values: sums,
                             widths: widths === values ? sums : tree.sums(widths)}, 0);
}

// Of the stacks for which `isWanted` holds.
export function callersOf(tree, {values, widths}, isWanted = (stack) => widths[stack]) {
    const stacks = new Int32Array(widths.length), nodes = new Int32Array(widths.length);
    const childOf = new Int32Array(tree.frames.length);
    const root = new Caller(null, null, {tree, stacks, nodes, values, widths, childOf});
    for (let stack = 0; stack < widths.length; stack++) {
        if (!isWanted(stack))
            continue;
        stacks[root.stackCount] = stack;
        nodes[root.stackCount++] = tree.nodeOf[stack];
        root.value += values[stack];
        root.width += widths[stack];
    }
    return root;
}
