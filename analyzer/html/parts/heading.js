// What was recorded, which part of it is shown, and what a reader must know to trust it.
import {isEmbedded} from "datasets";
import {feed, notePause} from "feed";
import {counted, formatBytes, formatDuration} from "format";
import {h} from "preact";
import {go, NO_TIME, setLocal, state} from "state";
import {Button, classes} from "widgets";

// Without notes of levels the views warn that there are no times, but the server keeps its own.
const STATISTICS_NOTE = {
    is_note: true,
    text: "these are live statistics (-H off): the timeline has only what this server has read, "
        + "and the peak is the sum of whole processes' peaks",
};

export const canShow = (profile, part) => profile.served || isEmbedded(part);

export function showPart({first_kind: firstKind}, {kind, scope}) {
    go({kind: kind === firstKind ? "" : kind, scope, ...NO_TIME, window: "", zoom: "", place: ""});
}

function Choice(id, label, chosen, options, choose) {
    return options.length > 1 && h("select",
        {id, "aria-label": label, value: chosen, onChange: ({target}) => choose(target.value)},
        options.map(([value, text]) => h("option", {key: value, value}, text)));
}

function PartChoices(profile) {
    const {part, kinds, scopes} = profile;
    const everything = profile.scopes.some(({path}) => path) ? "All, added up" : "Everything";
    return [
        Choice("kind", "Kind of memory", part.kind,
               kinds.filter(({name}) => canShow(profile, {kind: name, scope: ""}))
                   .map(({name, peak_bytes: peak}) =>
                       [name, part.scope ? name : `${name}: ${formatBytes(peak)} at the peak`]),
               (kind) => showPart(profile, canShow(profile, {...part, kind}) ? {...part, kind}
                   : {kind, scope: ""})),
        Choice("scope", "Process or thread", part.scope,
               [["", everything], ...scopes.filter(({id}) => canShow(profile, {...part, scope: id}))
                   .map(({id, title, bytes}) =>
                       [id, `${title} (${formatBytes(bytes)} allocated)`])],
               (scope) => showPart(profile, {...part, scope})),
    ];
}

function statusOf(profile) {
    if (feed.failure || feed.isLoading)
        return feed.failure || "Loading…";
    if (!profile.recording)
        return profile.served ? "Finished" : "";
    return feed.pause || (profile.behind ? "Recording; catching up" : "Recording");
}

function togglePause() {
    setLocal({isPaused: !state.local.isPaused});
    notePause();
}

function factsOf(profile) {
    if (profile.isComparison)
        return [`What changed from ${profile.paths.join(" to ")}`, `${profile.kind} memory`,
                profile.selection && `only ${profile.selection}`];
    return [
        profile.paths.join(" "),
        formatDuration(profile.duration * 1e9),
        !profile.part.scope.startsWith("thread")
            && counted(profile.process_count, "process", "processes"),
        profile.recording && profile.lastEnd < Infinity
            && `ended at ${formatDuration(profile.lastEnd)}`,
        profile.signal && `ended by signal ${profile.signal}`,
        profile.attached
            && `attached while it ran, ${profile.attached_until}: earlier blocks are unknown`,
        `${profile.kind} memory`,
        profile.selection && `only ${profile.selection}`,
        profile.inherited_bytes && `${formatBytes(profile.inherited_bytes)} more are inherited`,
    ];
}

export function Heading({question: {profile}}) {
    const status = statusOf(profile);
    return h("header", null,
        h("div", {class: "title"},
          h("h1", {title: profile.program}, profile.program),
          h("p", {id: "facts"}, factsOf(profile).filter(Boolean).join(" · "))),
        h("div", {class: "choices"},
          h("span", {id: "status", role: "status",
                     class: classes(feed.failure && "failed", status === "Recording" && "live")},
            status),
          feed.isMissing
              && Button("Dismiss", () => showPart(profile, profile.part), {class: "link"}),
          profile.recording
              && Button(state.local.isPaused ? "Resume" : "Pause", togglePause, {id: "pause"}),
          !profile.isComparison && PartChoices(profile)));
}

function suppressionNotes({suppressions, unit}) {
    const total = (key) => suppressions.reduce((sum, rule) => sum + rule[key], 0);
    return !suppressions ? [] : [{
        is_note: true,
        text: `${formatBytes(total("bytes"))} in ${counted(total("blocks"), unit)} are suppressed: `
            + "they are not among the leaks, but are on the timeline",
    }];
}

export function Warnings({question: {profile}}) {
    const hasOwnHistory = profile.served && !profile.has_history;
    return h("ul", {id: "warnings"}, [...suppressionNotes(profile), ...profile.warnings]
        .filter(({code}) => !(code === "live" && profile.recording))
        .map((warning) => warning.code === "live_only" && hasOwnHistory ? STATISTICS_NOTE : warning)
        .sort((a, b) => Boolean(b.incomplete) - Boolean(a.incomplete))
        .map(({text, is_note: isNote}) =>
            h("li", {class: classes(!isNote && "warning")},
              h("b", null, isNote ? "Note: " : "Warning: "), text)));
}
