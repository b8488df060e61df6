// What the player asks for, by flags and by keys.
unit controls;

{$MODE OBJFPC}{$H+}

interface

uses
  inputs;

var
  // Milliseconds of tasks, and layers of aurora. Once the threads run, they are logic's alone.
  CpuLoad, GpuLoad: Integer;
  StallAt, StallMs: Cardinal;

procedure ReadControlFlags;
// One key doubles a load, and another halves it.
procedure AdjustLoads(const Input: TInput);

implementation

uses
  Math, sample, window, shaders;

const
  MostCpuLoad = 1000;

procedure ReadControlFlags;
begin
  CpuLoad := FlagNumber('--cpu-load', 0, 0, MostCpuLoad);
  GpuLoad := FlagNumber('--gpu-load', 0, 0, MostAuroraLayers);
  StallAt := FlagNumber('--stall-at', 1, 0);
  StallMs := FlagNumber('--stall-ms', 0, 2000);
end;

procedure AdjustLoads(const Input: TInput);
var
  Key: Integer;
begin
  for Key in Input.Keys do
    case Key of
      KeyRight: CpuLoad := EnsureRange(CpuLoad * 2, 1, MostCpuLoad);
      KeyLeft: CpuLoad := CpuLoad div 2;
      KeyUp: GpuLoad := EnsureRange(GpuLoad * 2, 1, MostAuroraLayers);
      KeyDown: GpuLoad := GpuLoad div 2;
    end;
end;

end.
