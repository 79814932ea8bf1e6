// Where the boxes of a flame graph go. `left` and `width` are parts of the whole width.

const NARROWEST_PIXELS = 2;

// Row by row, each from left to right. It `isCut` if there is more below the last row.
export function layOut(top, pixels, mostRows) {
    const boxes = [{branch: top, left: 0, width: 1, row: 0}];
    let isCut = false;
    for (const box of boxes) {
        let {left} = box;
        for (const branch of box.branch.children) {
            const width = branch.width / top.width, row = box.row + 1;
            if (width * pixels < NARROWEST_PIXELS)
                break;
            isCut = isCut || row === mostRows;
            if (row === mostRows)
                break;
            const last = boxes[boxes.length - 1], child = {branch, left, width, row, above: box};
            if (last.row === row)
                [last.next, child.previous] = [child, last];
            box.below = box.below || child;
            boxes.push(child);
            left += width;
        }
    }
    return {boxes, isCut, rows: boxes[boxes.length - 1].row + 1};
}

// The box that an arrow key leads to, if any.
export function neighbour(box, key) {
    return box[{ArrowUp: "above", ArrowDown: "below", ArrowLeft: "previous",
                ArrowRight: "next"}[key]];
}
