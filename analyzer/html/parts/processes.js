// The processes and threads. Choosing one narrows the whole page to it.
import {formatBytes, formatCount, formatDuration} from "format";
import {canShow, showPart} from "heading";
import {h} from "preact";
import {go} from "state";
import {field, textField} from "table";
import {ViewTable} from "view_table";
import {Button, Hint} from "widgets";

const LONGEST_COMMAND = 120;

function Name(profile, scope, text, remark) {
    const part = scope && {kind: profile.kind, scope: scope.id};
    const choose = () => {
        showPart(profile, part);
        go({tab: "", sort: ""}, true);
    };
    return [part && part.scope !== profile.part.scope && canShow(profile, part)
        ? Button(text, choose, {class: "link row-stop"}) : text,
    h("div", {class: "callers"}, remark)];
}

const shortened = (text) =>
    text.length > LONGEST_COMMAND ? `${text.slice(0, LONGEST_COMMAND)}…` : text;

function endOf({end, status}) {
    return end === "exit" ? `exit ${status === null ? "" : status}`
        : end === "signal" ? `signal ${status}` : end;
}

export function Processes({question: {profile}}) {
    const {processes, threads} = profile.views, {scopes} = profile;
    const scopeOf = (id, experiment) =>
        scopes.find((scope) => scope.path ? scope.path === experiment : scope.id === id);
    const figures = [
        field("leaked_bytes", profile.leak_title, formatBytes),
        field("bytes", "Allocated", formatBytes),
        field("allocs", "Allocations", formatCount),
    ];
    const seconds = (key, title) => field(key, title, (time) => formatDuration(time * 1e9));
    const processName = (row) => Name(
        profile, scopeOf(`process-${row.pid}`, row.experiment),
        `${row.rank === null ? "" : `Rank ${row.rank}, `}${row.pid}: ${shortened(row.command)}`,
        [row.lineage, endOf(row)].filter(Boolean).join(", "));
    const threadName = (row) => Name(profile, scopeOf(`thread-${row.thread}`),
                                     `${row.thread}${row.name ? `: ${row.name}` : ""}`,
                                     profile.process_count > 1 && `in process ${row.pid}`);
    const missing = profile.scope_count
        - scopes.filter(({id}) => canShow(profile, {kind: profile.kind, scope: id})).length;
    return [
        missing > 0 && Hint(`${formatCount(missing)} of these cannot be opened here; export or `,
                            "serve one with --process, --thread or --rank."),
        ViewTable("processes", "Processes", processes.processes, [
            textField("pid", "Process", processName),
            field("own_peak_bytes", "Own peak", formatBytes),
            ...figures, seconds("start_time", "Start"), seconds("end_time", "End"),
        ], processes.omitted),
        ViewTable("threads", "Threads, with the blocks that they allocated",
                  !profile.from_statistics && threads.threads, [
            textField("thread", "Thread", threadName), figures[1],
            field("peak_bytes", "At the peak", formatBytes), figures[0], figures[2],
        ], threads.omitted),
    ];
}
