// The command that prints the figures which the page shows.
import {formatExactTime} from "format";

const quoted = (word) => /^[\w@%+=:,./-]+$/.test(word) ? word
    : `'${word.replace(/'/g, "'\\''")}'`;

// Suppressions act only on what is left at the end, so the history knows nothing of them.
const REPLACED_BY_TIME = ["--at", "--to", "--suppressions"];

function withOptions(options, replaced, added) {
    return [...options.filter((word, i) => !replaced.includes(options[i - i % 2])), ...added];
}

function optionsFor({profile, time, metric, inTime}) {
    const {options, history} = profile;
    const exactly = (index, later = 0) => formatExactTime(history.timeOf(index) + later);
    if ("at" in time)
        return withOptions(options, REPLACED_BY_TIME, ["--at", exactly(time.at)]);
    if (inTime.length) {
        const from = time.after < 0 ? [] : ["--from", exactly(time.after, 1)];
        return withOptions(options, [...REPLACED_BY_TIME, from[0]],
                           [...from, "--to", exactly(time.last)]);
    }
    return metric.key === "live_bytes" ? withOptions(options, REPLACED_BY_TIME, ["--at", "now"])
        : options;
}

// Unless it `followsMetric`, the view is of the whole run.
export function commandLine(question, views, followsMetric) {
    const {profile, metric} = question;
    const options = followsMetric ? ["--sort", metric.sort, ...optionsFor(question)]
        : profile.options;
    const paths = profile.paths.map((path) => path.startsWith("-") ? `./${path}` : path);
    return ["analyzer", ...(profile.isComparison ? ["diff"] : views), ...options, ...paths]
        .map(quoted).join(" ");
}
