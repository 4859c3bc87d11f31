// Returns the rendered page as HTML, or null if that is longer than `limit`.
//
// The reader sees no linked sheet, no layout and no shadow tree, so what they do is written into the HTML. A hidden
// box gets an inline style that says so, and the reader keeps it only if it is a panel that a person can open.
limit => {
    const FAR = 5000;
    const OUT_OF_REACH = "position:absolute;left:-9999px";
    const root = document.documentElement;
    const shadowRoots = [], restyled = [], unseen = [], painted = [], camouflaged = [];

    const alpha = colour => Number(/(?:^rgba\(.*,|\/)\s*([\d.]+)\)$/.exec(colour)?.[1] ?? 1);
    const channels = colour => /^rgba?\((\d+), (\d+), (\d+)/.exec(colour)?.slice(1);
    const alike = (a, b) => a === b || channels(a)?.every((value, i) => Math.abs(value - channels(b)?.[i]) < 8);
    const paints = style => style.backgroundImage !== "none" || alpha(style.backgroundColor) > 0;
    const holds = (box, x, y) => box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
    const isFloating = style => style.position === "absolute" || style.position === "fixed";
    const hasTransition = style => /[1-9]/.test(style.transitionDuration);

    const contentBox = element => {
        const range = new Range();
        range.selectNodeContents(element);
        return range.getBoundingClientRect();
    };

    const isOffPage = (element, style, outer) => {
        const offsets = [style.marginLeft, style.marginTop, style.textIndent];
        const isMoved = style.position !== "static" || style.transform !== "none" || style.translate !== "none";
        if (!isMoved && !offsets.some(offset => offset.startsWith("-"))) return false;
        const box = contentBox(element);
        if (!box.width || !box.height) return false;
        const leftEdge = style.direction === "rtl" ? -FAR : 0;
        if (box.right + outer.x <= leftEdge || box.bottom + outer.y <= 0) return true;
        if (style.position === "fixed") return box.left >= innerWidth || box.top >= innerHeight;
        return isFloating(style) && !outer.scrolls && box.left >= FAR;
    };

    // Pages fade a section in when it is scrolled to, and nobody scrolls here.
    const willAppear = (element, style) =>
        element.getAnimations().some(animation => animation.playState === "running") ||
        (element.getBoundingClientRect().top > innerHeight / 2 &&
            (hasTransition(style) || style.transform !== "none" || style.animationName !== "none"));

    // The content of a box with no height may also lie outside it, in plain sight.
    const isFlat = (element, style) =>
        /hidden|clip/.test(style.overflow) && !hasTransition(style) &&
        ((element.clientHeight <= 1 && element.scrollHeight > 2) || (element.clientWidth <= 1 && element.scrollWidth > 2));

    const hidingStyle = (element, style, outer) => {
        if (style.display === "none") return "display:none";
        if (style.contentVisibility === "hidden" && element.hidden !== "until-found") return "display:none";
        const isScaledAway = style.scale === "0" || /^matrix\((0, 0, 0, |[^,]+, 0, 0, 0,)/.test(style.transform);
        const isClear = style.opacity < 0.02 || style.filter.includes("opacity(0)");
        const isClipped = /^(inset\((50|100)%\)|circle\(0(px|%)[ )])/.test(style.clipPath);
        if ((isClear || isScaledAway || isClipped) && !willAppear(element, style)) return "opacity:0";
        if (isFloating(style) && /^rect\(([01]px(, )?){4}\)/.test(style.clip)) return OUT_OF_REACH;
        if (isOffPage(element, style, outer)) return OUT_OF_REACH;
        if (isFlat(element, style)) return "height:0;overflow:hidden";
        const visibility = style.visibility === outer.visibility ? "" : style.visibility;
        return visibility && `visibility:${visibility}`;
    };

    // What an element hands down. The backdrop is null where it is not one known colour.
    const surroundings = (element, style, outer) => {
        const plain = style.backgroundImage === "none", opacity = alpha(style.backgroundColor);
        const inherited = opacity > 0 || isFloating(style) ? null : outer.backdrop;
        return {
            backdrop: !plain ? null : opacity === 1 ? style.backgroundColor : inherited,
            showsThroughText: outer.showsThroughText || style.backgroundClip.includes("text"),
            visibility: style.visibility,
            scrolls: outer.scrolls || (element !== root && /auto|scroll/.test(style.overflowX)),
            x: outer.x + element.scrollLeft,
            y: outer.y + element.scrollTop,
        };
    };

    const judgeText = (element, style, around) => {
        const texts = [...element.childNodes].filter(node => node instanceof Text && node.data.trim());
        if (!texts.length) return;
        const isDrawn = element instanceof SVGElement;
        const colour = isDrawn ? style.fill : style.webkitTextFillColor;
        const isOutlined = isDrawn ? style.stroke !== "none" : parseFloat(style.webkitTextStrokeWidth) > 0;
        if (!isDrawn && parseFloat(style.fontSize) < 2) unseen.push(...texts);
        else if (isOutlined || style.textShadow !== "none" || around.showsThroughText) return;
        else if (colour === "none" || alpha(colour) < 0.02) unseen.push(...texts);
        else if (!isDrawn && around.backdrop && alike(colour, around.backdrop)) camouflaged.push([element, texts]);
    };

    const hasPaintBehind = element => {
        for (let holder = element; holder; holder = holder.parentElement) {
            const extras = ["::before", "::after"].map(name => getComputedStyle(holder, name));
            if (extras.some(style => style.content !== "none" && paints(style))) return true;
        }
        const box = contentBox(element), middle = [box.x + box.width / 2, box.y + box.height / 2];
        return painted.some(other => !other.contains(element) && holds(other.getBoundingClientRect(), ...middle));
    };

    // Slotted content is styled and painted as a child of its slot.
    const drawnChildren = element => {
        if (element.shadowRoot) {
            shadowRoots.push(element.shadowRoot);
            return element.shadowRoot.children;
        }
        const slotted = element instanceof HTMLSlotElement ? element.assignedElements() : [];
        return slotted.length ? slotted : element.children;
    };

    const probe = root.appendChild(document.createElement("div"));
    probe.style?.setProperty("color", "Canvas", "important");
    const pending = [[root, {backdrop: getComputedStyle(probe).color, x: 0, y: 0}]];
    probe.remove();
    while (pending.length) {
        const [element, outer] = pending.pop();
        if (element.localName === "noscript") unseen.push(element);
        if (["head", "script", "style", "noscript"].includes(element.localName)) continue;
        const style = getComputedStyle(element), around = surroundings(element, style, outer);
        if (element !== root && element !== document.body) {
            const hiding = hidingStyle(element, style, outer);
            if (hiding) restyled.push([element, hiding]);
        }
        if (paints(style) || element.matches("img, video, canvas, svg, iframe")) painted.push(element);
        judgeText(element, style, around);
        for (const child of drawnChildren(element)) pending.push([child, around]);
    }
    for (const [element, texts] of camouflaged) if (!hasPaintBehind(element)) unseen.push(...texts);

    for (const [element, hiding] of restyled) element.setAttribute("style", hiding);
    for (const node of unseen) node.remove();
    root.setAttribute("data-groundwire-rendered", "");
    const html = root.cloneNode().outerHTML.replace(/<\/html>$/, "") + root.getHTML({shadowRoots});
    return html.length > limit ? null : html.toWellFormed();
}
