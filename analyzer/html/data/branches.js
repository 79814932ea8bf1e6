// A call tree under one metric, from `main` down or from the places out. Branches are made only
// when they are looked at. Each has a `value`, and a `width`, which differs only in a comparison.

const widestFirst = (a, b) => b.width - a.width;

class Branch {
    constructor(parent, frame, value, width) {
        Object.assign(this, {parent, frame, value, width, made: null});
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
        Object.assign(this, {weighed, node});
    }

    makeChildren() {
        const {tree, widths} = this.weighed, children = [];
        for (let node = tree.firstChild[this.node]; node; node = tree.nextSibling[node])
            if (widths[node])
                children.push(new Callee(this, this.weighed, node));
        return children;
    }
}

// `nodes` has, for each of its stacks, the node of the next caller.
class Caller extends Branch {
    constructor(parent, frame, weighed) {
        super(parent, frame, 0, 0);
        Object.assign(this, {weighed, stacks: [], nodes: []});
    }

    add(stack, node) {
        this.stacks.push(stack);
        this.nodes.push(node);
        this.value += this.weighed.values[stack];
        this.width += this.weighed.widths[stack];
    }

    makeChildren() {
        const {tree} = this.weighed, byFrame = new Map();
        for (let i = 0; i < this.stacks.length; i++) {
            const node = this.nodes[i];
            if (!node)
                continue;
            let child = byFrame.get(tree.frameOf[node]);
            if (!child)
                byFrame.set(tree.frameOf[node],
                            child = new Caller(this, tree.frameAt(node), this.weighed));
            child.add(this.stacks[i], tree.parents[node]);
        }
        return [...byFrame.values()];
    }
}

export function calleesOf(tree, {values, widths}) {
    const sums = tree.sums(values);
    return new Callee(null, {tree, values: sums,
                             widths: widths === values ? sums : tree.sums(widths)}, 0);
}

// Of the given stacks, or else of all that have a width.
export function callersOf(tree, {values, widths}, stacks) {
    const root = new Caller(null, null, {tree, values, widths});
    for (let i = 0; i < (stacks || widths).length; i++)
        if (stacks || widths[i])
            root.add(stacks ? stacks[i] : i, tree.nodeOf[stacks ? stacks[i] : i]);
    return root;
}
