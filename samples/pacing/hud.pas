// The text. Its target follows the scaled one, so it stays sharp.
unit hud;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan, controls;

procedure RecordHud(Recorder: TKakanRecorder; const Wake: TKakanWake; const Input: TInput);

implementation

uses
  SysUtils, Math, window;

// In the frame before.
function SkippedJobs: Integer;
var
  Skipped: TKakanSkipped;
  Index: Cardinal = 0;
begin
  Result := 0;
  KakanInit(Skipped, SizeOf(Skipped));
  while kakan_frame_get_skipped(Context, Index, @Skipped) = KAKAN_OK do
  begin
    Inc(Result, Skipped.jobs);
    Inc(Index);
  end;
end;

procedure RecordHud(Recorder: TKakanRecorder; const Wake: TKakanWake; const Input: TInput);
var
  Desc: TKakanTextDesc;
  Text: string;
begin
  Text := Format(
    'quality      %3.0f%%'#10 +
    'scale        %3.0f%%'#10 +
    'skipped jobs %3d'#10#10 +
    'Left/Right CPU %d ms'#10 +
    'Down/Up    GPU %d layers'#10 +
    'Space      stall logic',
    [Wake.quality * 100, Wake.scale * 100, SkippedJobs, Input.CpuLoad, Input.GpuLoad]);
  KakanInit(Desc, SizeOf(Desc));
  Desc.scale := Max(1, Input.PixelHeight div 700);
  Desc.x := 8 * Desc.scale;
  Desc.y := 8 * Desc.scale;
  Desc.text := PAnsiChar(Text);
  KakanCheck(kakan_target_new(Recorder, nil, nil));
  KakanCheck(kakan_job_text(Recorder, @Desc));
end;

end.
