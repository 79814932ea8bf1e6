// A flame graph with callers on top. Only boxes wide enough to see are laid out.
/* global formatShare, showTip, hideTip, prepareCanvas, themeColor */
/* exported FlameGraph */

const ROW_HEIGHT = 19;
const NARROWEST_BOX = 0.5;

class FlameGraph {
    constructor(canvas, zoomChanged) {
        this.canvas = canvas;
        this.zoomPath = []; // names, so that the zoom outlasts new data
        canvas.onmouseleave = hideTip;
        canvas.onmousemove = (event) => {
            const box = this.boxAt(event);
            return box ? showTip(event, this.describe(box.node)) : hideTip();
        };
        canvas.onclick = (event) => {
            const box = this.boxAt(event);
            if (!box)
                return;
            this.zoomPath = this.pathTo(box.node).slice(1).map((node) => this.fullName(node));
            zoomChanged();
        };
    }

    load(data) {
        this.tree = data.tree;
        this.names = data.names;
        this.children = data.tree.parent.map(() => []);
        data.tree.parent.forEach((parent, node) => node && this.children[parent].push(node));
    }

    fullName(node) {
        return this.names[this.tree.name[node]].full;
    }

    pathTo(node) {
        const path = [node];
        while (node)
            path.push(node = this.tree.parent[node]);
        return path.reverse();
    }

    boxAt(event) {
        const row = this.rows[Math.floor(event.offsetY / ROW_HEIGHT)] || [];
        return row.find((box) => event.offsetX >= box.x && event.offsetX < box.x + box.width);
    }

    describe(node) {
        const own = this.own[node] ? `, ${this.format(this.own[node])} in itself` : "";
        const share = formatShare(this.sums[node], this.sums[0]);
        return `${this.fullName(node)}\n${this.format(this.sums[node])} (${share})${own}`;
    }

    // `own` has each node's value without its callees; `matching` says which names are sought.
    show(own, format, matching) {
        Object.assign(this, {own, format, matching, sums: Float64Array.from(own)});
        for (let node = own.length - 1; node > 0; node--)
            this.sums[this.tree.parent[node]] += this.sums[node];
        this.layOut();
        this.draw();
    }

    // What lies in or below a match, counted once.
    matchedValue() {
        const inMatch = new Uint8Array(this.own.length);
        let sum = 0;
        for (let node = 1; node < inMatch.length; node++) {
            inMatch[node] = inMatch[this.tree.parent[node]] || this.matching[this.tree.name[node]];
            sum += inMatch[node] * this.own[node];
        }
        return sum;
    }

    zoomedNode() {
        let node = 0;
        for (const name of this.zoomPath) {
            const child = this.children[node].find((other) => this.fullName(other) === name);
            if (!child || !this.sums[child])
                break;
            node = child;
        }
        return node;
    }

    layOut() {
        const width = this.canvas.clientWidth, top = this.zoomedNode();
        const scale = width / this.sums[top];
        this.rows = this.pathTo(top).map((node) => [{node, x: 0, width, above: node !== top}]);
        for (let depth = this.rows.length - 1; this.rows[depth].length; depth++) {
            const row = this.rows[depth + 1] = [];
            for (const caller of this.rows[depth]) {
                let x = caller.x;
                const visible = this.children[caller.node]
                    .filter((child) => this.sums[child] * scale >= NARROWEST_BOX)
                    .sort((a, b) => this.sums[b] - this.sums[a]);
                for (const child of visible) {
                    row.push({node: child, x, width: this.sums[child] * scale});
                    x += this.sums[child] * scale;
                }
            }
        }
        this.rows.pop();
    }

    color({node, above}) {
        const name = this.tree.name[node], label = this.names[name].label;
        if (this.matching && this.matching[name] && node)
            return "#d99af7";
        if (above || label.startsWith("["))
            return "#ccd3dd";
        let hash = 0;
        for (let i = 0; i < label.length; i++)
            hash = (hash * 31 + label.charCodeAt(i)) % 9973;
        return `hsl(${14 + hash % 34}, ${this.matching ? 25 : 92}%, ${68 + hash % 11}%)`;
    }

    draw() {
        this.canvas.style.height = `${this.rows.length * ROW_HEIGHT}px`;
        const context = prepareCanvas(this.canvas);
        if (!this.sums[0]) {
            context.fillStyle = themeColor("faint");
            context.fillText("Nothing to show.", 0, ROW_HEIGHT / 2);
            return;
        }
        this.rows.forEach((row, depth) => {
            for (const box of row)
                this.drawBox(context, box, depth * ROW_HEIGHT);
        });
    }

    drawBox(context, box, y) {
        context.fillStyle = this.color(box);
        context.fillRect(box.x, y, box.width - (box.width > 2 ? 1 : 0), ROW_HEIGHT - 1);
        const room = box.width - 9;
        if (room < 18)
            return;
        const label = this.names[this.tree.name[box.node]].label;
        const value = this.format(this.sums[box.node]), width = context.measureText(label).width;
        const kept = Math.floor(label.length * room / width) - 2;
        context.fillStyle = "#1d2430";
        context.fillText(width <= room ? label : `${label.slice(0, Math.max(1, kept))}…`,
                         box.x + 4, y + ROW_HEIGHT / 2, room);
        if (width + 10 + context.measureText(value).width <= room) {
            context.fillStyle = "#1d2430a0";
            context.fillText(value, box.x + 14 + width, y + ROW_HEIGHT / 2);
        }
    }
}
