"use strict";
// The page reads in full without this. It adds the filters and small conveniences.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function listRecords(form) {
  const FIRST = 15, STEP = 100;
  const rows = all("#record-list tbody tr");
  const texts = rows.map((row) => row.textContent.toLowerCase());
  const more = document.getElementById("show-more");
  const { search, rule, status, fresh } = form.elements;

  function show(limit) {
    const words = search.value.toLowerCase().split(/\s+/);
    let count = 0;
    rows.forEach((row, index) => {
      const matches =
        (!rule.value || row.dataset.rules.split(" ").includes(rule.value)) &&
        (!status.value || row.dataset.status === status.value) &&
        (!fresh?.checked || "new" in row.dataset) &&
        words.every((word) => texts[index].includes(word));
      row.hidden = !matches || ++count > limit;
    });
    const noun = count === 1 ? "record" : "records";
    const part = count > limit ? `The first ${limit.toLocaleString("en")} of ` : "";
    document.getElementById("matches").textContent =
      count ? `${part}${count.toLocaleString("en")} ${noun}.` : "No record matches.";
    more.hidden = count <= limit;
    more.onclick = () => show(limit + STEP);
  }

  form.hidden = false;
  form.addEventListener("input", () => show(FIRST));
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const link of all("a[data-rule]")) {
    link.addEventListener("click", () => {
      form.reset();
      rule.value = link.dataset.rule;
      show(FIRST);
    });
  }
  show(FIRST);
}

function openTarget(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

for (const form of all("#filters")) listRecords(form);
document.addEventListener("click", (event) => openTarget(event.target.closest("a")?.hash ?? ""));
openTarget(location.hash);

for (const part of all("[data-pair]")) {
  const ends = all(`[data-pair="${part.dataset.pair}"]`, part.closest(".side"));
  const light = (on) => ends.forEach((end) => end.classList.toggle("lit", on));
  part.addEventListener("pointerenter", () => light(true));
  part.addEventListener("pointerleave", () => light(false));
}

for (const button of all("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", () =>
    navigator.clipboard.writeText(button.previousElementSibling.textContent).then(
      () => (button.textContent = "Copied"),
      () => getSelection().selectAllChildren(button.previousElementSibling),
    ),
  );
}
