import { svg } from "./dom.js";

const CIRCLE = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const PATHS = {
  arrow: "M5 12h14M13 6l6 6-6 6",
  bars: "M6 20v-7M12 20V5M18 20v-10",
  blocked: `${CIRCLE}M5.7 5.7l12.6 12.6`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  cloud: "M7 19a4.5 4.5 0 0 1-.5-9a6 6 0 0 1 11.6 1A4 4 0 0 1 17.5 19z",
  coin: `${CIRCLE}M14.5 9.3c-.5-1.6-5-1.8-5 .7c0 2.4 5 1.4 5 4c0 2.5-4.5 2.3-5 .7M12 6.5v1.5M12 16v1.5`,
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  folder: "M3 5h6l2 3h10v11H3z",
  key: "M3 15a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M11 12l9-8M16.5 7.5l3 3",
  link: "M9.5 14.5l5-5M11 6.5l1.5-1.5a4.5 4.5 0 0 1 6.5 6.5L17.5 13M13 17.5L11.5 19A4.5 4.5 0 0 1 5 12.5L6.5 11",
  list: "M9 7h11M9 12h11M9 17h11M4.5 7h.1M4.5 12h.1M4.5 17h.1",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4A8.5 8.5 0 1 0 20 14.5z",
  pause: "M9 6v12M15 6v12",
  person: "M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M4.5 21a7.5 6.5 0 0 1 15 0",
  question: `${CIRCLE}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.7M12 16.8v.1`,
  quote: "M10 7H5v6h5zM10 13c0 3-1.5 4.5-4 5M19 7h-5v6h5zM19 13c0 3-1.5 4.5-4 5",
  reply: "M9 5L4 10l5 5M4 10h10a6 6 0 0 1 6 6v3",
  sliders:
    "M4 8h9M19 8h1M4 16h1M11 16h9M13 8a3 3 0 1 0 6 0a3 3 0 1 0-6 0M5 16a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
  split: "M12 21v-8L5 5M12 13l7-8M4 9V4h5M20 9V4h-5",
  stop: `${CIRCLE}M9.5 9.5h5v5h-5z`,
  sun: "M8 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.4 1.4M17.6 17.6L19 19M5 19l1.4-1.4M17.6 6.4L19 5",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.1",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
