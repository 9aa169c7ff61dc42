// <cell-widget kind="…" content="JSON">. Names are only ever set as text.
if (!customElements.get("cell-widget")) {
  const STYLE = `
    :host { display: block; margin: 1rem 0; padding: .8rem; border: 1px solid #8888; border-radius: .4rem; }
    * { box-sizing: border-box; font: inherit; color: inherit; }
    p { margin: .5rem 0; }
    input { width: 100%; min-height: 2rem; margin: 0; }
    select { max-width: 100%; background: white; color: black; }
    button { background: none; border: 1px solid #888; border-radius: .3rem; padding: .4rem .6rem; cursor: pointer; }
    button:disabled { cursor: default; opacity: .55; }
    .row { display: flex; flex-wrap: wrap; gap: .5rem; align-items: center; }
    .row img { max-width: 100%; }
    .view { width: 8rem; image-rendering: pixelated; }
    .units { display: grid; grid-template-columns: repeat(8, 1.1rem); grid-auto-rows: 1.1rem; gap: 2px; }
    .scroll { overflow-x: auto; }
    table { border-spacing: 1px; font-size: .85em; }
    th, td { text-align: left; padding-right: .4rem; }
    meter { width: 5rem; }
    .matrix th { position: sticky; left: 0; background: white; color: black; padding: .1rem .2rem; }
    .matrix tr:first-child th { writing-mode: sideways-lr; position: static; }
    .matrix td { padding: 0; }
    .matrix button { display: block; border: 0; border-radius: 0; padding: 0; width: 100%; min-width: 1.9rem; height: 1.9rem; opacity: 1; }
    [aria-pressed=true] { outline: 3px solid #de8f05; outline-offset: -3px; }`;

  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const row = (...children) => make("div", { className: "row" }, ...children);
  const status = () => make("div", { role: "status" });
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const slider = (name, count, oninput) =>
    make("input", { type: "range", min: 0, max: count - 1, value: 0, ariaLabel: name, oninput });

  const KINDS = {
    turning({ step, views, states, now, mean, classes }) {
      const shown = make("div", {}), said = status();
      const bar = (value) => make("td", {}, make("meter", { value }), ` ${value.toFixed(2)}`);
      const draw = () => {
        const i = angle.valueAsNumber, best = (scores) => classes[scores.indexOf(Math.max(...scores))];
        const unit = (x) => make("div", { style: `background: rgb(${x > 0 ? "222 143 5" : "1 115 178"} / ${Math.abs(x)})` });
        shown.replaceChildren(row(
          make("img", { src: views[i], className: "view", alt: "What the network sees" }),
          make("div", { className: "units", role: "img", ariaLabel: "The states of some units" }, ...states[i].map(unit)),
          make("table", {},
            make("tr", {}, ...["readout", "now", "mean so far"].map((name) => make("th", {}, name))),
            ...classes.map((name, k) => make("tr", {}, make("th", {}, name), bar(now[i][k]), bar(mean[i][k])))),
        ));
        said.textContent = `At ${i * step}° this view says ${best(now[i])}, and the mean so far says ${best(mean[i])}.`;
      };
      const angle = slider("Angle", views.length, draw);
      draw();
      return [shown, angle, said];
    },

    browse({ codes, names, counts, images }) {
      const shown = status();
      let pressed = {};
      const square = (i, j) => {
        const share = counts[i][j] / (counts[i].reduce((a, b) => a + b) || 1);
        const said = `${counts[i][j]} of ${names[i]} named ${names[j]}`;
        const onclick = ({ target }) => {
          pressed.ariaPressed = "false";
          (pressed = target).ariaPressed = "true";
          shown.replaceChildren(make("p", {}, said), row(...images[i][j].map((src) => make("img", { src, alt: said }))));
        };
        const style = `background: color-mix(in srgb, #08306b ${100 * share}%, #f3f8fe); color: ${share > 0.5 ? "white" : "black"}`;
        return make("td", {}, make("button", { onclick, style, ariaLabel: said, disabled: !counts[i][j] }, counts[i][j] || ""));
      };
      const matrix = make("table", { className: "matrix" },
        make("tr", {}, make("td", {}), ...codes.map((code) => make("th", {}, code))),
        ...codes.map((code, i) => make("tr", {}, make("th", {}, code), ...codes.map((_, j) => square(i, j)))));
      shown.append(make("p", {}, "Rows are true classes, and columns the answers. Click a square to see its cells."));
      return [make("div", { className: "scroll" }, matrix), shown];
    },

    quiz({ names, images, truth, rival }) {
      const question = make("div", {}), said = status();
      let mine = 0, theirs = 0;
      const ask = (i) => {
        const answer = (k) => {
          mine += k === truth[i];
          theirs += rival[i] === truth[i];
          choices.forEach((choice, c) => Object.assign(choice, { disabled: true, ariaPressed: `${c === truth[i]}` }));
          const last = i + 1 === images.length;
          const next = make("button", { onclick: () => ask(last ? (mine = theirs = 0) : i + 1) }, last ? "Start again" : "Next cell");
          said.replaceChildren(
            make("p", {}, `${k === truth[i] ? "Right" : "No"}: its label is ${names[truth[i]]}. The challenger said ${names[rival[i]]}.`),
            make("p", {}, `Out of ${i + 1}: you ${mine}, the challenger ${theirs}.`), next);
          next.focus({ preventScroll: true });
        };
        const choices = names.map((name, k) => make("button", { onclick: () => answer(k) }, name));
        question.replaceChildren(
          make("p", {}, `Cell ${i + 1} of ${images.length}. What is it?`),
          make("p", {}, make("img", { src: images[i], alt: "The cell to name" })), row(...choices));
        said.replaceChildren();
      };
      ask(0);
      return [question, said];
    },

    referral({ runs }) {
      const said = status(), error = make("meter", { style: "width: 100%", ariaLabel: "Error on the rest" });
      const draw = () => {
        const run = runs[choice.value], i = share.valueAsNumber;
        Object.assign(error, { max: Math.max(...run.error), value: run.error[i] });
        said.textContent = `A person gets ${percent(run.passed[i])} of the cells, among them ` +
          `${percent(run.caught[i])} of the model's mistakes. On the rest it is wrong ${percent(run.error[i])} of the time.`;
      };
      const choice = make("select", { ariaLabel: "Run", oninput: draw }, ...Object.keys(runs).map((name) => make("option", { value: name }, name)));
      const share = slider("Share of cells passed to a person", runs[choice.value].passed.length, draw);
      draw();
      return [choice, make("p", {}, "Share of cells passed to a person"), share, make("p", {}, "Error on the rest"), error, said];
    },
  };

  customElements.define("cell-widget", class extends HTMLElement {
    connectedCallback() {
      if (this.shadowRoot) return;
      const parts = KINDS[this.getAttribute("kind")](JSON.parse(this.getAttribute("content")));
      this.attachShadow({ mode: "open" }).append(make("style", {}, STYLE), ...parts);
    }
  });
}
