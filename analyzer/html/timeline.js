// Live bytes and resident memory over time. A click or an arrow key selects a moment.
/* global formatBytes, formatSeconds, showTip, hideTip, prepareCanvas, themeColor */
/* exported Timeline */

const PLOT_MARGIN = {left: 62, right: 10, top: 16, bottom: 20};
const PEAK_REACH = 6; // pixels within which a click means the peak

const withoutZeros = (text) => text.replace(/[\d.]+/, Number);

class Timeline {
    // A stop is a moment of the data, or the peak: {time, level, isPeak}.
    constructor(canvas, select) {
        this.canvas = canvas;
        canvas.onmouseleave = hideTip;
        canvas.onclick = (event) => this.stops.length && select(this.stopAt(event.offsetX));
        canvas.onmousemove = (event) => {
            const stop = this.stopAt(event.offsetX);
            if (!stop)
                return;
            const title = stop.isPeak ? "Peak at " : "";
            showTip(event, `${title}${formatSeconds(stop.time)}: ${formatBytes(stop.level)} live`);
            if (event.buttons === 1 && stop !== this.selected)
                select(stop);
        };
        canvas.onkeydown = (event) => {
            const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
            const next = step && this.stops[this.stops.indexOf(this.selected) + step];
            if (next)
                select(next);
        };
    }

    load(data) {
        this.data = data;
        this.points = data.timeline.filter((point) => point.end >= data.first_reading);
        this.start = Math.max(data.first_reading, this.points.length ? this.points[0].start : 0);
        this.end = Math.max(data.duration, ...this.points.map((point) => point.start));
        const hasPeak = data.totals.peak_bytes && data.experiment_count === 1
            && !data.from_statistics;
        this.peak = hasPeak && {time: data.peak_time, level: data.totals.peak_bytes, isPeak: true};
        this.stops = [...(hasPeak ? [this.peak] : []), ...data.moments]
            .filter((stop) => stop.time >= this.start).sort((a, b) => a.time - b.time);
    }

    x(time) {
        const width = this.canvas.clientWidth - PLOT_MARGIN.left - PLOT_MARGIN.right;
        const part = (time - this.start) / (this.end - this.start);
        return PLOT_MARGIN.left + width * Math.min(1, Math.max(0, part));
    }

    y(bytes) {
        const bottom = this.canvas.clientHeight - PLOT_MARGIN.bottom;
        return bottom - (bottom - PLOT_MARGIN.top) * bytes / this.top;
    }

    stopAt(x) {
        const distance = (stop) => Math.abs(this.x(stop.time) - x);
        if (this.peak && distance(this.peak) <= PEAK_REACH)
            return this.peak;
        return this.stops.reduce((a, b) => distance(b) < distance(a) ? b : a, this.stops[0]);
    }

    draw(selected, withResident) {
        this.selected = selected;
        this.residents = this.points.filter((point) => withResident && point.resident);
        this.top = Math.max(4, ...this.points.map((point) => point.highest),
                            ...this.residents.map((point) => point.resident));
        const context = prepareCanvas(this.canvas);
        this.drawAxes(context);
        this.drawCurves(context);
        this.drawMarkers(context);
        if (this.peak)
            this.drawStop(context, this.peak, "peak");
        if (selected)
            this.drawStop(context, selected, selected.isPeak ? "peak" : "text");
    }

    drawAxes(context) {
        const right = this.x(this.end), step = 2 ** Math.ceil(Math.log2(this.top / 4));
        context.textAlign = "right";
        for (let bytes = 0; bytes <= this.top; bytes += step) {
            context.fillStyle = themeColor("line");
            context.fillRect(PLOT_MARGIN.left, Math.round(this.y(bytes)),
                             right - PLOT_MARGIN.left, 1);
            context.fillStyle = themeColor("faint");
            context.fillText(withoutZeros(formatBytes(bytes)), PLOT_MARGIN.left - 6, this.y(bytes));
        }
        const least = (this.end - this.start) * 90 / right;
        const unit = [86400, 3600, 60].find((size) => least >= size)
            || 10 ** Math.floor(Math.log10(least));
        const period = unit * Math.max(...[1, 2, 5, 10, 20, 30].filter(
            (factor, i, all) => !i || all[i - 1] * unit < least));
        context.textAlign = "center";
        for (let i = Math.ceil(this.start / period); this.x(i * period) < right - 20; i++)
            context.fillText(withoutZeros(formatSeconds(i * period)), this.x(i * period),
                             this.y(0) + 12);
    }

    drawCurves(context) {
        const curve = (points, key) => {
            const path = new Path2D();
            for (const point of points) {
                path.lineTo(this.x(point.start), this.y(point[key]));
                path.lineTo(this.x(point.end), this.y(point[key]));
            }
            return path;
        };
        const heap = curve(this.points, "highest"), area = new Path2D(heap);
        area.lineTo(this.x(this.end), this.y(0));
        area.lineTo(this.x(this.start), this.y(0));
        context.fillStyle = themeColor("wash");
        context.fill(area);
        context.lineWidth = 1.5;
        context.strokeStyle = themeColor("accent");
        context.stroke(heap);
        context.setLineDash([5, 3]);
        context.strokeStyle = themeColor("resident");
        context.stroke(curve(this.residents, "resident"));
    }

    drawMarkers(context) {
        context.fillStyle = themeColor("faint");
        context.textAlign = "left";
        let free = 0;
        for (const marker of this.data.markers.filter(({time}) => time <= this.end)) {
            const x = Math.round(this.x(marker.time));
            const width = Math.min(160, context.measureText(marker.label).width);
            const left = Math.min(x + 4, this.canvas.clientWidth - width);
            context.fillRect(x, 12, 1, this.y(0) - 12);
            if (left >= free) {
                context.fillText(marker.label, left, 7, width);
                free = left + width + 6;
            }
        }
    }

    drawStop(context, stop, color) {
        const x = this.x(stop.time);
        context.fillStyle = themeColor(color);
        if (stop === this.selected)
            context.fillRect(x - 0.75, PLOT_MARGIN.top, 1.5, this.y(0) - PLOT_MARGIN.top);
        context.beginPath();
        context.arc(x, this.y(stop.level), 4, 0, 2 * Math.PI);
        context.fill();
    }
}
