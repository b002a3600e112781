"use strict";
(() => {
  const find = (id) => document.getElementById(id);
  const stops = JSON.parse(find("stops").textContent);
  const [slider, button] = [find("round"), find("play")];
  const [onPlane, inProgress] = ["plane", "progress"].map((id) => find(id).querySelectorAll(".row"));
  let timer = null;

  function region([colour, outline]) {
    const path = document.createElementNS(find("regions").namespaceURI, "path");
    path.setAttribute("fill", colour);
    path.setAttribute("d", outline);
    return path;
  }

  function figure(texts) {
    const pair = document.createElement("div");
    ["dt", "dd"].forEach((tag, k) => (pair.appendChild(document.createElement(tag)).textContent = texts[k]));
    return pair;
  }

  function show() {
    const stop = stops[slider.value];
    const wrong = new Set(stop.wrong);
    find("number").textContent = stop.number;
    slider.setAttribute("aria-valuetext", `Round ${stop.number}`);
    find("rule").textContent = stop.rule;
    find("cut").setAttribute("d", stop.cut);
    find("figures").replaceChildren(...stop.figures.map(figure));
    find("regions").replaceChildren(...stop.regions.map(region));
    stop.radii.forEach((radius, k) => {
      inProgress[k].setAttribute("cx", stop.places[k]);
      for (const dot of [onPlane[k], inProgress[k]]) {
        dot.setAttribute("r", radius);
        dot.classList.toggle("wrong", wrong.has(k));
      }
    });
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }

  function advance() {
    slider.value = (slider.valueAsNumber + 1) % stops.length;
    show();
    if (slider.valueAsNumber === stops.length - 1) pause();
  }

  slider.addEventListener("input", () => (pause(), show()));
  button.addEventListener("click", () => {
    if (timer !== null) return pause();
    button.textContent = "Pause";
    timer = setInterval(advance, 450);
    advance();
  });
  show();
})();
