// The whole page: the heading, the answer, the totals, the timeline, and one tab.
import {Answer} from "answer";
import {Classes} from "classes";
import {commandLine} from "command_line";
import {Errors} from "errors";
import {Flame} from "flame";
import {Footer} from "footer";
import {Functions} from "functions";
import {Heading, Warnings} from "heading";
import {Held} from "held";
import {Memory} from "memory";
import {Places} from "places";
import {Fragment, h} from "preact";
import {Processes} from "processes";
import {SearchBox, SearchResult} from "search_box";
import {go} from "state";
import {Timeline} from "timeline";
import {Totals} from "totals";
import {Button, Hint} from "widgets";

const always = () => true;
const isOneRun = (profile) => !profile.isComparison;
const isMalloc = (profile) => isOneRun(profile) && profile.kind === "malloc";

// `views` are those of the command line. Those that `follow` do so for the metric and the search.
const TABS = [
    {id: "", title: "Places", part: Places, applies: always, follows: true,
     views: () => ["places"]},
    {id: "flame", title: "Flame graph", part: Flame, applies: always, follows: true,
     views: ({invert}) => invert ? ["calltree", "--bottom-up"] : ["calltree"]},
    {id: "functions", title: "Functions", part: Functions, applies: isOneRun, follows: true,
     views: () => ["functions"]},
    {id: "classes", title: "Classes", part: Classes, views: () => ["classes"],
     applies: (profile) => isOneRun(profile) && profile.kind === "java"},
    {id: "held", title: "Lost and held", part: Held, applies: isMalloc,
     views: () => ["lost", "holders"]},
    {id: "errors", title: "Wrong frees", part: Errors, applies: isMalloc, views: () => ["errors"]},
    {id: "memory", title: "Resident memory", part: Memory, applies: isOneRun,
     views: () => ["memory"]},
    {id: "processes", title: "Processes", part: Processes, applies: isOneRun,
     views: () => ["processes", "threads"]},
];

function commandTitle({profile, time, found}, tab) {
    // The server reads live statistics more often than their levels are noted.
    if (tab.follows && "at" in time && profile.served && profile.from_statistics)
        return "The nearest figures that were noted";
    if (tab.follows && found)
        return "The figures without the search";
    return profile.recording ? "The same figures, as of when it is run" : "The same figures";
}

function CommandLine(question, tab) {
    return h("p", {id: "command"}, h("span", {class: "hint"}, `${commandTitle(question, tab)}: `),
             h("code", null, commandLine(question, tab.views(question.view), tab.follows)));
}

function Tabs({question}) {
    const {profile, view} = question, tabs = TABS.filter(({applies}) => applies(profile));
    const tab = tabs.find(({id}) => id === view.tab) || tabs[0];
    return h("section", {id: "details", tabindex: -1},
        h("div", {class: "bar"},
          h("nav", {id: "tabs", "aria-label": "Views"}, tabs.map((other) =>
              Button(other.title, () => go({tab: other.id, sort: ""}),
                     {key: other.id, "aria-pressed": other === tab}))),
          tab.follows && h(SearchBox, {question})),
        CommandLine(question, tab),
        tab.follows ? h(SearchResult, {question})
            : question.inTime.length > 0 && Hint("This is of the whole run, not the chosen time."),
        h("div", {id: "tab", key: tab.id}, h(tab.part, {question})));
}

export function App({question}) {
    return h(Fragment, null,
             [Heading, Warnings, Answer, Totals, Timeline, Tabs, Footer]
                 .map((part) => h(part, {question})));
}
