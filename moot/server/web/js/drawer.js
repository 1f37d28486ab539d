// On a narrow screen, the list of runs covers the page. It has a place in the browser's history,
// so Back closes it, and what lies under it stays where it was.

const menu = document.getElementById("menu");
const isOpen = () => history.state === "drawer";

export function drawDrawer() {
  menu.setAttribute("aria-expanded", isOpen());
  menu.textContent = isOpen() ? "Close" : "Runs";
  document.body.classList.toggle("drawer-open", isOpen());
  document.getElementById("main").inert = isOpen();
}

function close() {
  if (isOpen()) history.back();
}

export function mountDrawer(onOpen) {
  menu.addEventListener("click", () => {
    if (isOpen()) return close();
    history.pushState("drawer", "");
    drawDrawer();
    onOpen();
  });
  document.getElementById("sidebar").addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || !isOpen()) return;
    event.preventDefault();
    if (link.hash === (location.hash || "#/")) close();
    else location.replace(link.href);
  });
  addEventListener("popstate", drawDrawer);
  addEventListener("keydown", (event) => event.key === "Escape" && close());
  new ResizeObserver(() => menu.checkVisibility() || close()).observe(menu);
  if (isOpen()) history.replaceState(null, "");
}
