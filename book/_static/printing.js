// Paper cannot be clicked, so folds are open while a page is printed. Solutions stay as the reader has them.
"use strict";

addEventListener("beforeprint", () => {
  const shut = document.querySelectorAll("article details:not([open], .assignment details)");
  shut.forEach((fold) => (fold.open = true));
  addEventListener("afterprint", () => shut.forEach((fold) => (fold.open = false)), { once: true });
});
