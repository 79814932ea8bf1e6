// All stacks of a place, from the place out to `main`. The largest way is open at first.
import {counted, formatShare} from "format";
import {Component, h} from "preact";
import {keyOf} from "profile";
import {setLocal} from "state";
import {Button, classes, FrameName, Hint, moveAmongStops} from "widgets";

const FIRST_FORKS = 4, FIRST_CALLERS = 5;
// Longer runs of library frames show only their ends.
const LONGEST_RUN = 5;

// The branch, and its callers for as long as all its stacks agree.
function chainOf(branch) {
    const chain = [branch];
    for (let [next] = branch.children; next && next.stackCount === branch.stackCount;
         [next] = next.children)
        chain.push(next);
    return chain;
}

// The branches of a chain, with an array in place of each run that is left out.
function abridged(chain) {
    const groups = [];
    for (let start = 0, end; start < chain.length; start = end) {
        for (end = start + 1; !chain[start].frame.isOwn && chain[end] && !chain[end].frame.isOwn;)
            end++;
        const run = chain.slice(start, end);
        groups.push(...run.length > LONGEST_RUN
            ? [run[0], run[1], run.slice(2, -1), run[run.length - 1]] : run);
    }
    return groups;
}

export class StackTree extends Component {
    // What the reader has opened, closed or lengthened is kept by the keys along the way.
    set(key, value) {
        this.setState({[key]: value});
    }

    frameRow(branch, depth, lead) {
        const {place, shown} = this.props, {frame} = branch;
        const pick = () => setLocal({picked: {place: keyOf(place), frame}});
        return h("li", {class: classes(!branch.width && "zero"), style: {"--depth": depth}}, lead,
                 Button(FrameName(frame), pick,
                        {class: "tree-stop", "aria-current": keyOf(frame) === keyOf(shown)}));
    }

    noteRow(text, depth, onClick) {
        return h("li", {style: {"--depth": depth}}, h("span", {class: "lead"}),
                 Button(text, onClick, {class: "tree-stop link"}));
    }

    lead(branch, key, isOpen) {
        const {metric, root} = this.props;
        const share = metric.before ? "" : formatShare(branch.value, root.value);
        return h("span", {class: "lead"},
            h("span", {class: "figure"}, metric.format(branch.value)),
            h("span", {class: "part"}, share),
            branch.hasChildren && Button("", () => this.set(key, !isOpen),
                {class: "twisty", "aria-expanded": isOpen,
                 "aria-label": `Callers of ${branch.frame.label}`}));
    }

    rowsOf(branch, way, depth, isLargest) {
        const key = `${way} ${keyOf(branch.frame)}`;
        const isOpen = key in this.state ? this.state[key] : isLargest && depth < FIRST_FORKS;
        const first = this.frameRow(branch, depth, this.lead(branch, key, isOpen));
        if (!isOpen)
            return [first];
        const chain = chainOf(branch), all = `${key} frames`;
        const rest = (this.state[all] ? chain : abridged(chain)).slice(1).map((group) =>
            Array.isArray(group)
                ? this.noteRow(counted(group.length, "library frame"), depth,
                               () => this.set(all, true))
                : this.frameRow(group, depth, h("span", {class: "lead"})));
        return [first, ...rest, ...this.callerRows(chain[chain.length - 1], key, depth + 1)];
    }

    callerRows({children}, way, depth) {
        const limit = this.state[`${way} limit`] || FIRST_CALLERS, left = children.length - limit;
        const rows = children.slice(0, limit).flatMap((child, i) =>
            this.rowsOf(child, way, depth, i === 0));
        return left <= 0 ? rows : [...rows, this.noteRow(
            counted(left, "more caller"), depth, () => this.set(`${way} limit`, 4 * limit))];
    }

    // Right and left open and close the row.
    takeKey(event) {
        const twisty = event.target.closest("li").querySelector(".twisty");
        const wanted = {ArrowRight: "false", ArrowLeft: "true"}[event.key];
        if (twisty && twisty.getAttribute("aria-expanded") === wanted)
            twisty.click();
        moveAmongStops(event);
    }

    render({root}) {
        if (!root.children.length)
            return Hint("None.");
        return h("ul", {class: "tree", "data-stops": ".tree-stop",
                        onKeyDown: (event) => event.target.closest("li") && this.takeKey(event)},
                 this.callerRows(root, "", 0));
    }
}
