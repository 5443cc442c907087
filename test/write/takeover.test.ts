import { scratchFolder } from "../storage/scratch.ts";
import { takeoverContract } from "./takeover-contract.ts";

takeoverContract(scratchFolder);
