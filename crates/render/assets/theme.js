// The reader's choice of theme, where it differs from the system's.
{
  const root = document.documentElement;
  /** @type {(use: (storage: Storage) => void) => void} */
  const withStorage = (use) => {
    try {
      use(localStorage);
    } catch {
      // A sandboxed frame has no storage, and the choice then lasts for this page alone.
    }
  };
  withStorage((storage) => (root.dataset.theme = storage.getItem("fitbook-theme") ?? ""));
  document.getElementById("theme")?.addEventListener("click", () => {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    const theme = isDark ? "light" : "dark";
    root.dataset.theme = theme;
    withStorage((storage) => storage.setItem("fitbook-theme", theme));
  });
}
