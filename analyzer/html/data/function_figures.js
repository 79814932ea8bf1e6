// Each function's figures, with all that it calls. Recursion counts once.

// The nodes whose function is not also among their callers.
function outermostNodes({tree, functions}) {
    const depths = new Int32Array(functions.figures.bytes.length), outermost = [];
    const functionAt = (node) => functions.of_frame[tree.frameOf[node]];
    for (let node = tree.firstChild[0]; node;) {
        if (functionAt(node) >= 0 && !depths[functionAt(node)]++)
            outermost.push(node);
        if (tree.firstChild[node]) {
            node = tree.firstChild[node];
            continue;
        }
        for (let next = 0; node && !next; node = next || tree.parents[node]) {
            if (functionAt(node) >= 0)
                depths[functionAt(node)]--;
            next = tree.nextSibling[node];
        }
    }
    return Int32Array.from(outermost);
}

function addUp(profile, values) {
    const {tree, functions} = profile, sums = tree.sums(values);
    const byFunction = new Float64Array(functions.figures.bytes.length);
    for (const node of profile.remember("outermost", [], () => outermostNodes(profile)))
        byFunction[functions.of_frame[tree.frameOf[node]]] += sums[node];
    return byFunction;
}

// Those of the whole run come from the analyzer, which has pruned nothing.
export function functionValues(profile, {key, values}) {
    return profile.functions.figures[key]
        || profile.remember(`functions ${key}`, [values], () => addUp(profile, values));
}

// One `isPartial` if the page lacks some of the stacks that it is in.
export function functionRows(profile) {
    return profile.remember("function rows", [], () => {
        const {functions, frames} = profile, seen = addUp(profile, profile.figures.bytes);
        const rows = functions.figures.bytes.map((bytes, index) =>
            ({index, frames: [], isPartial: seen[index] !== bytes}));
        functions.of_frame.forEach((index, i) => index >= 0 && rows[index].frames.push(frames[i]));
        return rows;
    });
}
