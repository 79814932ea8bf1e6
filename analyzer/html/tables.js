// The tables of places, functions and processes, and the blocks of an opened place.
/* global byId, element, formatBytes, formatCount, formatSeconds, counted, Table */
/* exported Tables */

const BLOCK_COLUMNS = [
    {key: "size", title: "Size", format: formatCount},
    {key: "age", title: "Age", format: formatSeconds},
    {key: "address", title: "Address", format: String},
    {key: "pid", title: "Process", format: String},
];

function whereOf({function: name, file, line, object, stacks}, callers) {
    const location = (file || object || "").replace(/.*\//, "") + (line ? `:${line}` : "");
    const from = stacks > 1 ? "largest from" : "from";
    return [!name.startsWith(`${location}+`) && location, callers && `${from} ${callers}`]
        .filter(Boolean).join(", ");
}

function verdictOf({verdict, growth_rate: rate}) {
    if (verdict !== "growing")
        return [verdict || ""];
    return [element("b", {}, rate ? `growing by ${formatBytes(rate)}/s` : verdict)];
}

class Tables {
    constructor() {
        this.tab = "Places";
        this.tables = {Places: new Table(), Functions: new Table(), Processes: new Table("start")};
        this.tables.Processes.sortBy("start", false);
        this.blocks = new Table("size", () => this.fetchBlocks());
        this.blockNote = element("p");
        this.openPlace = null;
    }

    sortBy(key) {
        this.tables.Places.sortBy(key);
        this.tables.Functions.sortBy(key);
    }

    // `metrics` are the columns to show; `matching` says which names are sought.
    show(data, metrics, matching, chosenKey) {
        Object.assign(this, {data, chosenKey});
        this.redraw = () => this.show(data, metrics, matching, chosenKey);
        byId("tabs").replaceChildren(...Object.keys(this.tables).map((tab) => {
            const onclick = () => {
                this.tab = tab;
                this.redraw();
            };
            return element("button", {onclick, ariaPressed: tab === this.tab}, tab);
        }));
        const sought = (row) => !matching || matching[row.name];
        if (this.tab === "Places")
            this.showPlaces(metrics, data.places.filter(sought));
        else if (this.tab === "Functions")
            this.showFunctions(metrics, data.functions.filter(sought));
        else
            this.showProcesses();
        byId("table").replaceChildren(this.tables[this.tab].node);
    }

    // Of the stack that has most of the figure that the table is sorted by, or else the chosen one.
    callersOf({row}) {
        const {callers, place_callers: numbers} = this.data;
        return callers[(numbers[this.tables.Places.sortKey] || numbers[this.chosenKey])[row]];
    }

    showPlaces(metrics, places) {
        const {data} = this;
        const blocks = data.recording ? "live_blocks" : "leaked_blocks";
        const columns = metrics.flatMap((metric) => metric.key === blocks.replace("blocks", "bytes")
            ? [metric, {key: blocks, title: "Blocks", format: formatCount}] : [metric]);
        if (data.served)
            columns.push({key: "frees", title: "Frees", format: formatCount},
                         {key: "mean_life", title: "Mean life", format: formatSeconds},
                         {key: "longest_life", title: "Longest", format: formatSeconds});
        if (data.places.some((place) => place.verdict))
            columns.push({key: "verdict", title: "Verdict", cell: verdictOf, narrow: true});
        const cell = (place) => [data.names[place.name].label, " ",
                                 element("span", {className: "where"},
                                         whereOf(place, this.callersOf(place)))];
        byId("table-hint").textContent =
            `Where memory was requested. Open a row for its ${data.served ? "blocks" : "callers"}.`;
        this.tables.Places.show([...columns, {key: "function", title: "Place", cell}], places, {
            open: (place) => this.open(place),
            detail: (place) => place.id === this.openPlace && this.detail(place),
        });
    }

    showFunctions(metrics, functions) {
        const cell = (row) => [this.data.names[row.name].label];
        byId("table-hint").textContent = "Each with all that it calls; recursion counts once.";
        const known = metrics.filter(({key}) => key !== "then");
        this.tables.Functions.show([...known, {key: "function", title: "Function", cell}],
                                   functions);
    }

    showProcesses() {
        const cell = ({command, signal}) =>
            [command, element("span", {className: "where"}, signal ? `signal ${signal}` : "")];
        byId("table-hint").textContent = "";
        this.tables.Processes.show([
            {key: "pid", title: "Process", format: String},
            {key: "start", title: "Start", format: formatSeconds},
            {key: "end", title: "End", format: formatSeconds},
            {key: "own_peak_bytes", title: "Own peak", format: formatBytes},
            {key: "command", title: "Command", cell},
        ], this.data.processes);
    }

    open(place) {
        this.openPlace = place.id === this.openPlace ? null : place.id;
        this.blockNote.textContent = "";
        this.blocks.node.replaceChildren();
        this.redraw();
        this.fetchBlocks();
    }

    detail(place) {
        const where = [place.file && place.file + (place.line ? `:${place.line}` : ""),
                       place.object].filter(Boolean).join(" in ");
        const stack = place.stacks > 1 ? `Largest of ${counted(place.stacks, "stack")}` : "Stack";
        const callers = this.callersOf(place);
        return element("div", {}, element("p", {}, place.function),
                       element("p", {className: "hint"}, where),
                       element("p", {}, callers && `${stack}: from ${callers}`),
                       this.blockNote, this.blocks.node);
    }

    async fetchBlocks() {
        const place = this.openPlace, sort = this.blocks.sortKey === "age" ? "age" : "size";
        if (place === null || !this.data.served)
            return;
        try {
            const answer = await (await fetch(`blocks.json?place=${place}&sort=${sort}`)).json();
            if (place !== this.openPlace)
                return;
            const {blocks, omitted} = answer, state = answer.recording ? "live" : "leaked";
            const best = sort === "age" ? "oldest" : "largest";
            const part = `; these are the ${blocks.length} ${best}`;
            this.blockNote.textContent =
                counted(blocks.length + omitted, `${state} block`) + (omitted ? part : "");
            if (blocks.length)
                this.blocks.show(BLOCK_COLUMNS, blocks);
            else
                this.blocks.node.replaceChildren();
        } catch (error) {
            this.blockNote.textContent = `The server gave no blocks: ${error.message}`;
        }
    }
}
