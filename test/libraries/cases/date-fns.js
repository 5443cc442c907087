import { addDays, format, parseISO } from "date-fns";
import { de } from "date-fns/locale";

export const run = (text) => format(addDays(parseISO(text), 1), "d MMMM", { locale: de });
export const input = "2020-02-29";
export const expected = "1 März";
