export const routes = {
  start: "/home",
  books: "/books",
};
