import { Maximize, Minus, Plus } from "lucide-preact";
import ScaleLine from "ol/control/ScaleLine";
import { defaults as interactions } from "ol/interaction/defaults";
import type BaseLayer from "ol/layer/Base";
import OlMap from "ol/Map";
import View from "ol/View";
import { type ComponentChildren, createContext } from "preact";
import { type Inputs, useContext, useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Button } from "../ui/Button";
import type { Frame } from "./Frame";

/** The middle of the view, and the map pixels to a pixel of the screen. */
export type Place = [x: number, y: number, resolution: number];

const Shown = createContext<{ map: OlMap; frame: Frame } | null>(null);

export const useMap = () => useContext(Shown)!;

/** Keeps a layer on the map, and makes it anew when the inputs change. */
export function useLayer<T extends BaseLayer>(make: (frame: Frame) => T, inputs: Inputs) {
  const { map, frame } = useMap();
  const layer = useMemo(() => make(frame), [frame, ...inputs]);
  useEffect(() => {
    map.addLayer(layer);
    return () => void map.removeLayer(layer);
  }, [map, layer]);
  return layer;
}

function mapOf({ projection, extent, top }: Frame) {
  return new OlMap({
    controls: [new ScaleLine({ minWidth: 80 })],
    interactions: interactions({ altShiftDragRotate: false, pinchRotate: false }),
    view: new View({
      projection,
      extent,
      constrainOnlyCenter: true,
      minResolution: 1 / 16,
      maxResolution: 2 ** (top + 1),
      multiWorld: true,
    }),
  });
}

interface Props {
  frame: Frame;
  label: string;
  /** Where to start. By default the whole image is shown. */
  start?: Place;
  onMove?: (place: Place) => void;
  /** Layers and tools. */
  children: ComponentChildren;
}

export function MapView({ frame, label, start, onMove, children }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const shown = useMemo(() => ({ map: mapOf(frame), frame }), [frame]);
  const { map } = shown;
  const view = map.getView();
  const fit = (duration?: number) => view.fit(frame.extent, { padding: [16, 16, 16, 16], duration });
  const zoom = (by: number) => view.animate({ zoom: view.getZoom()! + by, duration: 200 });

  useLayoutEffect(() => {
    map.setTarget(element.current!);
    if (start) {
      view.setCenter([start[0], -start[1]]);
      view.setResolution(start[2]);
    } else fit();
    return () => map.setTarget(undefined);
  }, [map]);

  useLayoutEffect(() => {
    function report() {
      const [x, y] = view.getCenter()!;
      onMove?.([Math.round(x!), Math.round(-y!), Number(view.getResolution()!.toPrecision(3))]);
    }
    map.on("moveend", report);
    return () => map.un("moveend", report);
  });

  return (
    <>
      <div ref={element} class="map" tabIndex={0} role="application" aria-label={label} />
      <div class="map-controls card">
        <Button kind="quiet" icon={Plus} label="Zoom in" onClick={() => zoom(1)} />
        <Button kind="quiet" icon={Minus} label="Zoom out" onClick={() => zoom(-1)} />
        <Button kind="quiet" icon={Maximize} label="Show the whole image" onClick={() => fit(250)} />
      </div>
      <Shown.Provider value={shown}>{children}</Shown.Provider>
    </>
  );
}
