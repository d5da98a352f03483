import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Me, Project } from "../api/types";

export const CurrentUser = createContext<Me | null>(null);
export const CurrentProject = createContext<Project | null>(null);

export const useMe = () => useContext(CurrentUser)!;
export const useIsOperator = () => useMe().role === "operator";
export const useProject = () => useContext(CurrentProject)!;
