// A place's single blocks, which only the server has.
import {askServer} from "datasets";
import {counted, formatCount, formatDuration} from "format";
import {Component, h} from "preact";
import {field, Table} from "table";
import {Hint} from "widgets";

const COLUMNS = [
    field("size", "Size", formatCount, {stays: true}),
    field("age", "Age", (seconds) => formatDuration(seconds * 1e9), {stays: true}),
    field("address", "Address", String),
    field("pid", "Process", String),
];
const ORDERS = {size: "largest", "-size": "smallest", age: "oldest", "-age": "youngest"};

export class Blocks extends Component {
    // What ended processes have left is listed too, unless the question is about what is live.
    parameters() {
        const {question: {profile, metric}, place} = this.props, {sort = "size"} = this.state;
        const isLive = metric.key === "live_bytes"
            && profile.sumByPlace(metric.values)[place.index];
        return {...profile.part, place: place.id, state: isLive ? "live" : "leaked",
                sort: sort.replace("-", ""), order: sort[0] === "-" ? "ascending" : "descending"};
    }

    async load() {
        const asked = this.parameters(), {profile} = this.props.question;
        if (profile === this.profile && JSON.stringify(asked) === JSON.stringify(this.asked))
            return;
        Object.assign(this, {profile, asked});
        const {sort = "size"} = this.state;
        const outcome = await askServer("page/blocks", asked).then((response) => response.json())
            .then((answer) => ({answer: {...answer, sort, isLive: asked.state === "live"},
                                failure: ""}),
                  (error) => ({failure: `The server gave no blocks: ${error.message}`}));
        if (asked === this.asked)
            this.setState(outcome);
    }

    componentDidMount() {
        this.load();
    }

    componentDidUpdate() {
        this.load();
    }

    render({question: {profile: {unit, recording}}}, {answer, failure}) {
        if (failure || !answer)
            return Hint(failure);
        const {blocks, omitted, sort, isLive} = answer, count = blocks.length + omitted;
        const sortBy = ({key}, reverses) =>
            key in ORDERS && this.setState({sort: reverses ? `-${key}` : key});
        return h("div", {class: "panel blocks"},
            h("h3", null, recording ? "Now: " : "At the end: ",
              isLive ? counted(count, `live ${unit}`) : `${counted(count, unit)} not freed`,
              omitted > 0 && `; the ${blocks.length} ${ORDERS[sort]}`),
            h(Table, {id: "blocks", columns: COLUMNS, rows: blocks, usualKey: "size", sort, sortBy,
                      isSorted: true, keyOf: ({pid, address}) => `${pid} ${address}`}));
    }
}
